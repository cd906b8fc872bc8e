package io.shardline.lifecycle.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShapeDifferenceTest {
    private static final Check POSITIVE = new Check("positive", "CHECK ((\"n#2\" > 0))", false);
    private static final Field N = field("n#2", "integer");

    @Test
    void theLateTablesOwnColumnIsNoDifference() {
        ShapeDifference difference = new ShapeDifference(checked(field(ManagedTable.LATE_XID, "xid8"), N), checked(N));

        assertThat(difference.changes()).isEmpty();
        assertThat(difference.addedChecks()).isEmpty();
    }

    @Test
    void aNewNotNullBeginsAsACheckThatScansNothing() {
        ShapeDifference difference = new ShapeDifference(
                checked(N), checked(N, field("plan#3", "text").with(true, "free")));

        assertThat(difference.changes()).containsExactly("ADD \"plan#3\" text DEFAULT 'free'");
        assertThat(difference.addedChecks())
                .containsExactly("ADD CONSTRAINT \"not null #3\" CHECK ((\"plan#3\" IS NOT NULL)) NOT VALID");
    }

    @Test
    void checksAreTakenOffWhileRowsAreRewritten() {
        ShapeDifference difference = new ShapeDifference(checked(N), checked(field("n#2", "bigint")));

        assertThat(difference.rewritesRows()).isTrue();
        assertThat(difference.changes()).containsExactly("DROP CONSTRAINT \"positive\"", "ALTER \"n#2\" TYPE bigint");
        assertThat(difference.addedChecks()).containsExactly(POSITIVE.addNotValid());
    }

    private static RelationDefinition checked(Field... fields) {
        return new RelationDefinition(List.of(fields), List.of(POSITIVE), List.of());
    }

    private static Field field(String name, String type) {
        return new Field(name, 1, type, true, null, false, Column.Generation.NONE, null, null);
    }
}
