package io.shardline.table.shard;

import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.EnumLabels;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnderlyingType;
import java.util.Map;

/** Where a check or a key relies on an enum, a shard has its own copy of the type, which the user keeps up to date. */
final class ShardEnums {
    private ShardEnums() {}

    /** Fails if a new shard table has an enum whose labels were renamed on the coordinator, and not there. */
    static void requireRenamed(Sql onShard, ManagedTable table, String relation) {
        if (table.shape().columns().stream().allMatch(column -> column.labelHistory() == null)) {
            return;
        }
        Map<Integer, UnderlyingType> types = UnderlyingType.of(onShard, relation);
        for (int place = 0; place < table.shape().remote().fields().size(); place++) {
            if (types.get(place + 1) instanceof UnderlyingType.Enumeration theirs) {
                String name = table.shape().remote().fields().get(place).name();
                table.shape().columns().stream()
                        .filter(column -> column.remoteName().equals(name))
                        .forEach(column -> requireRenamed(table, column, theirs));
            }
        }
    }

    private static void requireRenamed(ManagedTable table, Column column, UnderlyingType.Enumeration theirs) {
        EnumLabels ours = column.labels();
        if (ours != null && column.labelHistory() != null && !ours.agreesWith(theirs.labels())) {
            throw Kind.REFUSED.error(
                    "The type of column %s of %s has the labels %s, but on a shard it has %s"
                            .formatted(column.name(), table.name(), ours.ordered(), theirs.labels()),
                    "Run the same ALTER TYPE on each shard");
        }
    }
}
