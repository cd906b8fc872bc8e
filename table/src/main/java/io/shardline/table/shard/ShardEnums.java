package io.shardline.table.shard;

import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.EnumLabels;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.UnderlyingType;
import java.util.List;
import java.util.Map;

/** Where a check or a key relies on an enum, a shard has its own copy of the type, which the user keeps up to date. */
public final class ShardEnums {
    private ShardEnums() {}

    /** Fails if a shard table has an enum whose labels were renamed on the coordinator, and not there. */
    public static void requireRenamed(Sql onShard, ManagedTable table, String relation) {
        List<Column> renamed = table.shape().columns().stream()
                .filter(column -> column.labelHistory() != null)
                .toList();
        if (renamed.isEmpty()) {
            return;
        }
        RelationDefinition actual = RelationDefinition.of(onShard, relation);
        Map<Integer, UnderlyingType> types = UnderlyingType.of(onShard, relation);
        for (Column column : renamed) {
            EnumLabels ours = column.labels();
            UnderlyingType type = actual.field(column.remoteName())
                    .map(field -> types.get(field.attnum()))
                    .orElse(null);
            if (ours != null
                    && type instanceof UnderlyingType.Enumeration theirs
                    && !ours.agreesWith(theirs.labels())) {
                throw Kind.REFUSED.error(
                        "The type of column %s of %s has the labels %s, but on a shard it has %s"
                                .formatted(column.name(), table.name(), ours.ordered(), theirs.labels()),
                        "Run the same ALTER TYPE on each shard");
            }
        }
    }
}
