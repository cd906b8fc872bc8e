package io.shardline.lifecycle.schema;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Trouble;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.Shape;
import io.shardline.table.ShapeRecorder;
import io.shardline.table.TemplatePartition;
import java.util.List;

/** PostgreSQL takes a new NOT NULL or CHECK on trust for foreign partitions, and then plans by it. So we test the rows. */
record ConstraintValidator(Site site) {
    /** A rule that stored rows break is taken back, as if its ALTER had failed. */
    void proveOrLift(ManagedTable table) {
        List<RelationDefinition.Check> checks = site.coordinator()
                .get(sql -> RelationDefinition.of(sql, table.name()))
                .checks();
        for (Shape.Rule rule : table.shape().unproven()) {
            if (isBroken(table.name(), violation(table.shape(), checks, rule))) {
                String lift = rule.columnId() != 0
                        ? "ALTER " + columnOf(table.shape(), rule) + " DROP NOT NULL"
                        : asInvalid(checkOf(checks, rule));
                site.locks().change(site.coordinator(), sql -> {
                    table.pin(sql);
                    sql.execute("ALTER TABLE " + table.name() + " " + lift);
                    Trouble.report(
                            sql,
                            "rules of " + table.name(),
                            "Stored rows of %s break %s, so we ran: ALTER TABLE %s %s. Correct the rows, then add it again"
                                    .formatted(table.name(), describe(table.shape(), rule), table.name(), lift));
                });
                throw table.changed();
            }
        }
        site.coordinator().run(sql -> {
            ShapeRecorder.proven(sql, table);
            Trouble.clear(sql, "rules of " + table.name());
        });
    }

    /**
     * New partitions get a NOT VALID check from its text, and ATTACH wants it to print as the root's does. Some checks,
     * such as IN on a varchar, print differently once they have been parsed again; the root then gets that form too.
     */
    void restateInvalidChecks(ManagedTable table) {
        if (table.shape().remote().checks().stream().allMatch(RelationDefinition.Check::valid)) {
            return;
        }
        boolean restated = site.locks().briefly(site.coordinator(), sql -> {
            table.pin(sql);
            List<RelationDefinition.Check> reparsed = sql.rehearse(trial -> {
                TemplatePartition.like(trial, table.name(), "pg_temp.shardline_checks", "");
                TemplatePartition.dropInvalidChecks(trial, table, "pg_temp.shardline_checks")
                        .ifPresent(trial::execute);
                return RelationDefinition.of(trial, "pg_temp.shardline_checks").checks();
            });
            List<RelationDefinition.Check> differing = RelationDefinition.of(sql, table.name()).checks().stream()
                    .filter(check -> !check.valid() && !reparsed.contains(check))
                    .toList();
            differing.forEach(check -> sql.execute("ALTER TABLE " + table.name() + " " + asInvalid(check)));
            return !differing.isEmpty();
        });
        if (restated) {
            throw table.changed();
        }
    }

    private static String asInvalid(RelationDefinition.Check check) {
        return "DROP CONSTRAINT " + ident(check.name()) + ", " + check.addNotValid();
    }

    boolean isBroken(String rows, String violation) {
        try (Sql session = site.coordinator().connect()) {
            session.execute("SET constraint_exclusion = off");
            return session.test("SELECT EXISTS (SELECT FROM " + rows + " WHERE " + violation + ")");
        }
    }

    /** Written so that the planner cannot answer from the rule itself. */
    static String violation(Shape shape, List<RelationDefinition.Check> checks, Shape.Rule rule) {
        return rule.columnId() != 0
                ? "num_nulls(" + columnOf(shape, rule) + ") = 1"
                : "NOT " + checkOf(checks, rule).sql().substring("CHECK ".length());
    }

    static String describe(Shape shape, Shape.Rule rule) {
        return rule.columnId() != 0 ? "NOT NULL on " + columnOf(shape, rule) : "the check " + ident(rule.check());
    }

    private static String columnOf(Shape shape, Shape.Rule rule) {
        return ident(shape.column(rule.columnId()).orElseThrow().name());
    }

    private static RelationDefinition.Check checkOf(List<RelationDefinition.Check> checks, Shape.Rule rule) {
        return checks.stream()
                .filter(check -> check.name().equals(rule.check()))
                .findFirst()
                .orElseThrow(() ->
                        ShardlineException.Kind.BUSY.error("The check " + rule.check() + " is changing", "Try again"));
    }
}
