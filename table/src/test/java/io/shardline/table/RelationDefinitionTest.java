package io.shardline.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.table.RelationDefinition.Index;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RelationDefinitionTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "i ON public.t",
                "i ON ONLY public.t",
                "\"unique\" ON \"using\".\"a \"\" USING b\"",
                "\"it's\n--\" ON public.using_t"
            })
    void anIndexIsKnownByWhatFollowsItsNames(String names) {
        String definition = "USING btree (lower(note)) WHERE (note <> ' USING '::text)";

        assertThat(Index.parse("CREATE INDEX " + names + " " + definition)).isEqualTo(new Index(false, definition));
        assertThat(Index.parse("CREATE UNIQUE INDEX " + names + " " + definition))
                .isEqualTo(new Index(true, definition));
    }

    @Test
    void anIndexCanBeMadeOnAnotherTable() {
        Index index = Index.parse("CREATE UNIQUE INDEX i ON public.t USING btree (id)");

        assertThat(index.create("CONCURRENTLY j", "s.u"))
                .isEqualTo("CREATE UNIQUE INDEX CONCURRENTLY j ON s.u USING btree (id)");
    }

    @Test
    void otherTextIsNoIndex() {
        assertThatThrownBy(() -> Index.parse("CREATE TABLE t ()")).isInstanceOf(IllegalArgumentException.class);
    }
}
