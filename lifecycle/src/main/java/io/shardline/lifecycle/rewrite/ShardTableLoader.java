package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.Column;
import io.shardline.table.Shape;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.Shards;
import io.shardline.table.shard.WriteDetector;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/** The steps of a rewrite that change a shard: arming the source's write detector, and filling a new table. */
public final class ShardTableLoader {
    private final Shards shards;
    private final RowCopier rows;
    private final DurableSteps steps;

    public ShardTableLoader(Shards shards, RowCopier rows, DurableSteps steps) {
        this.shards = shards;
        this.rows = rows;
        this.steps = steps;
    }

    /** From now on, any write to the partition's rows shows that the successor is out of date. */
    void detectWrites(Rewrite rewrite) {
        Segment source = rewrite.source();
        Shape shape = rewrite.table().shape();
        String key = shape.key().quotedIn(source);
        UnaryOperator<String> inRange = row ->
                shape.keyType().within(row + "." + key, rewrite.partition().range());
        WriteDetector detector =
                WriteDetector.forSuccessor(shards, source, rewrite.successor().id());
        steps.change("watch", shards.ready(source.onShard()), sql -> detector.arm(sql, source.name(), inRange));
    }

    /** Creates the successor's table with its rows, and returns how many of them were late ones. */
    long load(Rewrite rewrite) {
        try (Sql session = shards.ready(rewrite.successor().onShard()).connect()) {
            return steps.around("load", () -> session.transaction(sql -> create(sql, rewrite)));
        }
    }

    private long create(Sql transaction, Rewrite rewrite) {
        AtomicLong late = new AtomicLong();
        ShardTables.create(
                transaction, rewrite.table(), rewrite.successor(), () -> late.set(fill(transaction, rewrite)));
        return late.get();
    }

    private long fill(Sql transaction, Rewrite rewrite) {
        if (!rewrite.target().readsSource()) {
            return 0;
        }
        List<Column> columns = rewrite.table().shape().writable();
        String into = RowCopier.targetOf(rewrite.successor(), columns);
        return rows.load(transaction, rewrite.table(), rewrite.partition(), columns, into, rewrite.onBytes());
    }
}
