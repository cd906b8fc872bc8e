package io.shardline.lifecycle.ingest;

import io.shardline.catalog.ShardlineException;
import io.shardline.lifecycle.ingest.read.InputRow;
import io.shardline.lifecycle.ingest.read.Position;

/** A row's time is in no partition. */
final class NoPartition extends ShardlineException {
    private static final long serialVersionUID = 1L;

    NoPartition(Target target, InputRow row) {
        super(
                Kind.BAD_INPUT,
                "%s, column %s: %s has no partition for %s"
                        .formatted(
                                Position.describe(row.position()),
                                target.table().shape().key().name(),
                                target.table().name(),
                                InputRow.excerpt(String.valueOf(row.value(target.keyIndex())))),
                "If that time is right, create one with: shardline run precreate --from TIME --to TIME",
                null);
    }
}
