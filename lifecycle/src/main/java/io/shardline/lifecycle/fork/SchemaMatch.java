package io.shardline.lifecycle.fork;

import io.shardline.catalog.ForkLineage;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.schema.TypeWidening;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Whether production's rows fit the copy's table, whose schema is as old as the dump. Columns are matched by id, so a
 * rename since then does no harm, and neither does a new column, which is left out.
 */
record SchemaMatch(ManagedTable copy, ManagedTable source) {
    void require(Sql staging, Sql production) {
        for (Column column : copy.shape().columns()) {
            Column theirs = source.shape()
                    .column(column.id())
                    .orElseThrow(() -> differs("Production has no column " + column.name()));
            if (!TypeWidening.allows(theirs.type(), column.type())
                    || theirs.generation() != column.generation()
                    || !Objects.equals(theirs.missing(), column.missing())) {
                throw differs("Production has changed the column " + column.name());
            }
            if (!Objects.equals(theirs.labelHistory(), column.labelHistory())) {
                throw differs("Labels in the type of " + column.name() + " have been renamed");
            }
            if (!column.builtin()) {
                List<String> unknown = new ArrayList<>(
                        ForkLineage.spellings(production, source.row().root(), theirs.attnum()));
                unknown.removeAll(ForkLineage.spellings(staging, copy.row().root(), column.attnum()));
                if (!unknown.isEmpty()) {
                    throw differs("In production the type of " + column.name() + " has " + unknown.get(0));
                }
            }
        }
        requireRules();
    }

    /** Files are copied unread, and the planner would skip rows in them that break a rule which it trusts. */
    private void requireRules() {
        List<Shape.Rule> theirs = proven(source.shape());
        for (Shape.Rule rule : proven(copy.shape())) {
            if (!theirs.contains(rule) || !check(copy, rule).equals(check(source, rule))) {
                throw differs("Production does not have the " + describe(rule));
            }
        }
    }

    private String describe(Shape.Rule rule) {
        return rule instanceof Shape.Rule.NotNull notNull
                ? "NOT NULL of "
                        + copy.shape().column(notNull.columnId()).orElseThrow().name()
                : "check " + ((Shape.Rule.NamedCheck) rule).name();
    }

    private static List<Shape.Rule> proven(Shape shape) {
        return shape.rules().stream()
                .filter(rule -> !shape.unproven().contains(rule))
                .toList();
    }

    private static Optional<RelationDefinition.Check> check(ManagedTable table, Shape.Rule rule) {
        return table.shape().remote().checks().stream()
                .filter(check -> rule.equals(new Shape.Rule.NamedCheck(check.name())))
                .findFirst();
    }

    private ShardlineException differs(String how) {
        return Kind.REFUSED.error(
                how + ", so its rows do not fit " + copy.name() + " in the copy",
                "Restore a newer dump, and change its schema only after the fork");
    }
}
