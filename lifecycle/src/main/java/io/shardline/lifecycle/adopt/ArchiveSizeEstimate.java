package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.archiver.ColumnSpec;
import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.Column;
import io.shardline.table.RelationDefinition;
import io.shardline.table.UnderlyingType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * How large a table's archive would be, judged by exporting a sample of its rows.
 *
 * @param tableBytes its size today, with indexes
 */
record ArchiveSizeEstimate(long tableBytes, long sampledRows, long rows, long archiveBytes) {

    private static final double BYTES_READ = 64 << 20;

    static ArchiveSizeEstimate of(Sql sql, AdoptedTable table, TablePolicy policy) {
        String sum = "SELECT sum(%s(part)) FROM unnest(?::oid[]) part";
        double share = Math.min(
                1, BYTES_READ / Math.max(1, sql.number(sum.formatted("pg_table_size"), (Object) table.oids())));
        Map<Integer, UnderlyingType> underlying = UnderlyingType.of(sql, table.name());
        List<ColumnSpec> columns = RelationDefinition.of(sql, table.name()).fields().stream()
                .filter(field -> field.generation() != Column.Generation.VIRTUAL)
                .map(field -> underlying.get(field.attnum()) instanceof UnderlyingType.Builtin base
                        ? new ColumnSpec(field.attnum(), field.name(), base.type(), true, null)
                        : new ColumnSpec(field.attnum(), field.name(), field.type(), field.builtin(), null))
                .toList();
        ExportRequest request = new ExportRequest(
                table.name(),
                0,
                TimeRange.ALL.start(),
                TimeRange.ALL.end(),
                columns,
                columns.stream().map(column -> ident(column.name())).toList(),
                table.name() + " TABLESAMPLE SYSTEM (" + 100 * share + ")",
                ids(columns, policy.sortBy()),
                ids(columns, policy.bloom()));
        WrittenFile file = sql.copying(connection -> {
            Path folder = Files.createTempDirectory("shardline-sample");
            Path target = folder.resolve("sample.parquet");
            try {
                return Exporter.export(connection, request, target, bytes -> {});
            } finally {
                Files.deleteIfExists(target);
                Files.delete(folder);
            }
        });
        return new ArchiveSizeEstimate(
                sql.number(sum.formatted("pg_total_relation_size"), (Object) table.oids()),
                file.info().rows(),
                Math.round(file.info().rows() / share),
                Math.round(file.bytes() / share));
    }

    private static List<Integer> ids(List<ColumnSpec> columns, List<String> names) {
        return names.stream()
                .flatMap(name -> columns.stream().filter(column -> column.name().equals(name)))
                .map(ColumnSpec::id)
                .toList();
    }
}
