package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.RelationDefinition.Check;
import io.shardline.table.RelationDefinition.Field;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** What must change so that a shard table, or the late table, gets the wanted columns and checks. */
record ShapeDifference(RelationDefinition actual, RelationDefinition wanted, boolean relabels) {
    ShapeDifference(RelationDefinition actual, RelationDefinition wanted) {
        this(actual, wanted, false);
    }

    /** The check that stands in for a new NOT NULL until the table has been scanned. */
    static Check notNullCheck(Field field) {
        return new Check(
                "not null " + field.name().substring(field.name().lastIndexOf('#')),
                "CHECK ((" + ident(field.name()) + " IS NOT NULL))",
                false);
    }

    /** Whether the rows get new labels, or PostgreSQL would rewrite them for some column's new type. */
    boolean rewritesRows() {
        return relabels || changesTypes();
    }

    boolean changesTypes() {
        return wanted.fields().stream()
                .anyMatch(field -> actual.field(field.name())
                        .filter(old -> !TypeWidening.inPlace(old.type(), field.type()))
                        .isPresent());
    }

    /** The clauses of ALTER TABLE, in order, that drop surplus checks and change the columns. */
    List<String> changes() {
        return Stream.concat(droppedChecks().stream(), columnChanges().stream()).toList();
    }

    List<String> droppedChecks() {
        return checksToRenew(actual.checks(), wantedChecks()).stream()
                .map(check -> "DROP CONSTRAINT " + ident(check.name()))
                .toList();
    }

    List<String> columnChanges() {
        List<String> changes = new ArrayList<>();
        // A generated column must go before the columns that it is computed from.
        actual.fields().stream()
                .filter(field -> !field.name().equals(ManagedTable.LATE_XID)
                        && wanted.field(field.name()).isEmpty())
                .sorted(Comparator.comparing(Field::generation).reversed())
                .forEach(field -> changes.add("DROP " + ident(field.name())));
        for (Field field : wanted.fields()) {
            changes.addAll(
                    actual.field(field.name()).map(old -> alter(old, field)).orElse(List.of("ADD " + field.sql())));
        }
        return changes;
    }

    /** The clauses of ALTER TABLE that add the missing checks. They come last, since stored rows may break them. */
    List<String> addedChecks() {
        return checksToRenew(wantedChecks(), actual.checks()).stream()
                .map(Check::addNotValid)
                .toList();
    }

    private List<Check> wantedChecks() {
        Stream<Check> standIns = wanted.fields().stream()
                .filter(field -> field.notNull()
                        && actual.field(field.name()).filter(Field::notNull).isEmpty())
                .map(ShapeDifference::notNullCheck);
        return Stream.concat(wanted.checks().stream(), standIns).toList();
    }

    /** Those checks that the other side lacks. If rows are rewritten, it is all of them, since none may test the rows. */
    private List<Check> checksToRenew(List<Check> checks, List<Check> otherSide) {
        return rewritesRows()
                ? checks
                : checks.stream().filter(check -> !has(otherSide, check)).toList();
    }

    private static List<String> alter(Field old, Field field) {
        String column = ident(field.name());
        if (field.generation() == Column.Generation.VIRTUAL && !Objects.equals(old.expression(), field.expression())) {
            return List.of("ALTER " + column + " SET EXPRESSION AS (" + field.expression() + ")");
        }
        List<String> changes = new ArrayList<>();
        if (old.generation() != field.generation()) {
            changes.add("ALTER " + column + " DROP EXPRESSION");
        }
        if (!old.typeSql().equals(field.typeSql())) {
            boolean usersType = !old.builtin() || !field.builtin();
            changes.add(
                    usersType
                            ? "ALTER %1$s DROP DEFAULT, ALTER %1$s TYPE %2$s USING %1$s::text::%3$s"
                                    .formatted(column, field.typeSql(), field.type())
                            : "ALTER " + column + " TYPE " + field.typeSql());
        }
        if (old.notNull() && !field.notNull()) {
            changes.add("ALTER " + column + " DROP NOT NULL");
        }
        return changes;
    }

    private static boolean has(List<Check> checks, Check check) {
        return checks.stream()
                .anyMatch(other ->
                        other.name().equals(check.name()) && other.sql().equals(check.sql()));
    }
}
