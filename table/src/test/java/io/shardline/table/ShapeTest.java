package io.shardline.table;

import static io.shardline.table.SampleTables.field;
import static io.shardline.table.SampleTables.key;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.support.Json;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import io.shardline.table.Shape.Rule;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShapeTest {
    /** Catalogs hold this text, and the catalog's functions read parts of it. */
    private static final String STORED = """
            {"keyType":"DATE","keyId":1,"columns":[{"id":1,"name":"day","attnum":2,"remoteName":"day#1","type":"date",\
            "builtin":true,"collation":null,"generation":"NONE","missing":null}],"remote":{"fields":[{"name":"day#1",\
            "attnum":1,"type":"date","builtin":true,"collation":null,"notNull":true,"generation":"NONE","expression":null,\
            "missing":null}],"checks":[{"name":"sane","sql":"CHECK (true)","valid":true}],"indexes":[{"unique":false,\
            "sql":"USING brin (x)"}]},"unproven":[{"columnId":1,"check":""},{"columnId":0,"check":"sane"}],\
            "spellings":[{"columnId":1,"type":16400,"text":"the label 'a'","meaning":"16402","passedOn":false}]}""";

    private static final Check POSITIVE = new Check("positive", "CHECK ((n > 0))", true);

    @Test
    void theStoredFormIsReadAndWrittenUnchanged() {
        Shape shape = Json.read(STORED, Shape.class);

        assertThat(shape.unproven()).containsExactly(new Rule.NotNull(1), new Rule.NamedCheck("sane"));
        assertThat(Json.write(shape)).isEqualTo(STORED);
    }

    @Test
    void aNewNotNullNeedsATestUnlessOldRowsReadADefault() {
        Shape before = shape(List.of(key(), field("n", 2, "integer")));
        Shape after = shape(List.of(
                key(),
                field("n", 2, "integer").with(true, null),
                field("plan", 3, "text").with(true, "free"),
                field("bare", 4, "text").with(true, null)));

        assertThat(after.rulesToProveAfter(before)).containsExactly(new Rule.NotNull(2), new Rule.NotNull(4));
    }

    @Test
    void aCheckNeedsATestIfItIsNewOrReplacedOrStillUntested() {
        Shape checked = shape(List.of(key()), POSITIVE);
        Rule rule = new Rule.NamedCheck("positive");

        assertThat(checked.rulesToProveAfter(checked)).isEmpty();
        assertThat(checked.rulesToProveAfter(shape(List.of(key())))).containsExactly(rule);
        assertThat(checked.rulesToProveAfter(checked.with(checked.remote(), List.of(rule))))
                .containsExactly(rule);
        assertThat(shape(List.of(key()), new Check("positive", "CHECK ((n > 1))", true))
                        .rulesToProveAfter(checked))
                .containsExactly(rule);
    }

    @Test
    void aCheckThatIsNotValidIsNoRule() {
        assertThat(shape(List.of(key()), new Check("positive", POSITIVE.sql(), false))
                        .rules())
                .containsExactly(new Rule.NotNull(1));
    }

    private static Shape shape(List<Field> fields, Check... checks) {
        return SampleTables.of(fields, List.of(checks), List.of()).shape();
    }
}
