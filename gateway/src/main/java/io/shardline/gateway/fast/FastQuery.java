package io.shardline.gateway.fast;

import static java.util.stream.Collectors.joining;

import io.shardline.gateway.postgres.Builtins;
import io.shardline.gateway.postgres.Collations;
import io.shardline.gateway.rules.Aggregates;
import io.shardline.gateway.rules.Decline.Reason;
import io.shardline.gateway.rules.Scope;
import io.shardline.gateway.rules.Translator;
import io.shardline.gateway.rules.Type;
import io.shardline.gateway.rules.Value;
import io.shardline.gateway.rules.Zone;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Select;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A SELECT over one source, written anew for DuckDB. Making one fails with a Decline unless the rules cover it all. */
public final class FastQuery {
    private final Source source;
    private final Builtins builtins;
    private final FileScan scan;
    private final Scope scope;
    private final Translator perRow;

    /** The keys and aggregates of a grouped query, as its outer level knows them, and their SQL in the inner one. */
    private final Map<Expr, Value> grouped = new HashMap<>();

    private final List<String> groupedSql = new ArrayList<>();

    private final boolean aggregated;
    private final int keys;
    private final String where;
    private final List<Value> targets;
    private final String tail;

    public FastQuery(Select select, Source source, Zone zone, Collations collations, Builtins builtins) {
        Reason.CONSTRUCT.unless(!select.distinct(), "SELECT DISTINCT");
        this.source = source;
        this.builtins = builtins;
        scan = new FileScan(source, collations::of);
        scope = new Scope(scan::column, source.rows(), zone, collations.ofDatabase());
        perRow = new Translator(scope);
        where = perRow.condition(select.where());
        aggregated = builtins.isAggregated(select);
        select.groupBy().stream().map(select::resolve).distinct().forEach(key -> group(key, perRow.groupKey(key)));
        keys = groupedSql.size();
        Translator output = aggregated ? new Translator(scope, this::aboveGroups) : perRow;
        targets = select.targets().stream()
                .map(target -> output.value(target.withoutAlias()))
                .toList();
        String order = select.orderBy().stream()
                .map(sort -> output.sortKey(select.resolve(sort.arg(0)), sort.text()))
                .collect(joining(", "));
        tail = (aggregated ? " WHERE " + output.condition(select.having()) : "")
                + (order.isEmpty() ? "" : " ORDER BY " + order)
                + count(" LIMIT ", select.limit())
                + count(" OFFSET ", select.offset());
        Reason.CONSTRUCT.unless(!aggregated || !groupedSql.isEmpty(), "HAVING alone");
    }

    /** Whether DuckDB may give up midway, so that no row may be sent before the last one is known. */
    public boolean isGuarded() {
        return scope.isGuarded();
    }

    Source source() {
        return source;
    }

    List<Value> targets() {
        return targets;
    }

    String sql(Function<ParquetFile, Path> paths) {
        String from = scan.sql(paths);
        if (!scope.shared().isEmpty()) {
            from = scope.shared().entrySet().stream()
                    .map(shared -> shared.getKey() + " AS " + shared.getValue())
                    .collect(joining(", ", "(SELECT *, ", " FROM " + from + ")"));
        }
        from += " WHERE " + where;
        if (aggregated) {
            String groupBy = keys == 0
                    ? ""
                    : IntStream.rangeClosed(1, keys)
                            .mapToObj(Integer::toString)
                            .collect(joining(", ", " GROUP BY ", ""));
            from = "(SELECT " + String.join(", ", groupedSql) + " FROM " + from + groupBy + ")";
        }
        return targets.stream().map(ResultRows::select).collect(joining(", ", "SELECT ", " FROM " + from + tail));
    }

    private Optional<Value> aboveGroups(Expr node) {
        if (!grouped.containsKey(node) && builtins.isAggregate(node)) {
            group(node, Aggregates.translate(node, perRow));
        }
        Reason.CONSTRUCT.unless(grouped.containsKey(node) || !node.is(Expr.Kind.COLUMN), "a column outside GROUP BY");
        return Optional.ofNullable(grouped.get(node));
    }

    private void group(Expr node, Value value) {
        String name = "g" + groupedSql.size();
        groupedSql.add(value.sql() + " AS " + name);
        grouped.put(node, value.withSql(name));
    }

    private String count(String clause, Expr node) {
        Value count = node.isPresent() ? perRow.value(node) : Value.nullOf(Type.INT8);
        if (count.isNull()) {
            return "";
        }
        Reason.CONSTRUCT.unless(
                count.type().isInteger() && String.valueOf(count.literal()).matches("\\d{1,15}"), "an unusual LIMIT");
        return clause + count.literal();
    }
}
