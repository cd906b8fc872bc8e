package io.shardline.lifecycle.rewrite;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.archiver.RowReader;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchivedFile;
import io.shardline.table.shard.Shards;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** Streams a partition's rows, wherever they are, into a table. Restore, move, fold and erase all start here. */
public final class RowCopier {
    private static final int BUFFER = 1 << 16;

    private final Database coordinator;
    private final Shards shards;
    private final ArchiveReader archive;

    public RowCopier(Database coordinator, Shards shards, ArchiveReader archive) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.archive = archive;
    }

    /** Writes rows in COPY's text format, and counts them. */
    public interface Source {
        long writeTo(OutputStream out) throws IOException, SQLException;
    }

    /** Returns how many of the rows were late ones. {@code target} is a table with its column list. */
    long load(
            Sql transaction,
            ManagedTable table,
            Partition partition,
            List<Column> columns,
            String target,
            LongConsumer onBytes) {
        Segment segment = partition.segment();
        if (!segment.isFile()) {
            copyIn(transaction, target, onBytes, out -> writeHotRows(table, partition, columns, out));
            return 0;
        }
        ArchivedFile file = coordinator
                .get(sql -> archive.describe(sql, List.of(segment.id())))
                .get(0);
        long all = copyIn(
                transaction,
                target,
                onBytes,
                out -> writeFile(file, columns, out) + writeLateRows(table, partition, columns, out));
        return all - file.info().rows();
    }

    /** The segment's table with a list of these columns, as COPY takes it. */
    static String targetOf(Segment segment, List<Column> columns) {
        return columns.stream()
                .map(column -> column.quotedIn(segment))
                .collect(joining(", ", segment.name() + " (", ")"));
    }

    private long writeHotRows(ManagedTable table, Partition partition, List<Column> columns, OutputStream out) {
        Segment segment = partition.segment();
        String inRange = table.shape().keyType().within(table.shape().key().quotedIn(segment), partition.range());
        String select =
                select(columns, column -> column.quotedIn(segment)) + " FROM " + segment.name() + " WHERE " + inRange;
        return shards.get(segment.onShard()).get(sql -> copyOut(sql, select, out));
    }

    private long writeFile(ArchivedFile file, List<Column> columns, OutputStream out) throws IOException {
        try (LocalFile local = archive.open(file)) {
            RowReader.copyText(
                    local.path(),
                    file.columnIds(),
                    columns.stream().map(Column::spec).toList(),
                    out);
        }
        return file.info().rows();
    }

    private long writeLateRows(ManagedTable table, Partition partition, List<Column> columns, OutputStream out) {
        String select = select(columns, column -> ident(column.remoteName())) + LateRows.from(table, partition);
        return coordinator.get(sql -> copyOut(sql, select, out));
    }

    /** Without FREEZE, a transaction with an older snapshot on that server would read the new table as empty. */
    public static long copyIn(Sql transaction, String target, LongConsumer onBytes, Source source) {
        return transaction.copying(connection -> {
            PGCopyOutputStream copy =
                    new PGCopyOutputStream(
                            connection.unwrap(PGConnection.class), "COPY " + target + " FROM STDIN (FREEZE)", BUFFER) {
                        @Override
                        public void write(byte[] bytes, int offset, int length) throws IOException {
                            onBytes.accept(length);
                            super.write(bytes, offset, length);
                        }
                    };
            long sent = source.writeTo(copy);
            long stored = copy.endCopy();
            if (sent != stored) {
                throw ShardlineException.Kind.DAMAGED.error(
                        "Loaded %d rows into %s, but expected %d".formatted(stored, target, sent),
                        "The source was kept");
            }
            return stored;
        });
    }

    public static long copyOut(Sql sql, String select, OutputStream out) {
        return sql.copying(connection -> {
            BufferedOutputStream buffered = new BufferedOutputStream(out, BUFFER);
            long rows = connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY (" + select + ") TO STDOUT", buffered);
            buffered.flush();
            return rows;
        });
    }

    private static String select(List<Column> columns, Function<Column, String> name) {
        return columns.stream().map(name).collect(joining(", ", "SELECT ", ""));
    }
}
