package io.shardline.lifecycle.schema;

import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;

/** Builds an index on a table's local partitions while writes go on. */
final class LocalIndexes {
    private LocalIndexes() {}

    static void build(Sql session, ManagedTable table, RelationDefinition.Index index) {
        for (Segment segment : Segments.liveTables(session, table.id())) {
            if (segment.isLocal()) {
                session.texts(
                                "SELECT indexrelid::regclass FROM pg_index WHERE indrelid = ?::regclass AND NOT indisvalid AND strpos(pg_get_indexdef(indexrelid), ?) > 0",
                                segment.name(),
                                index.sql())
                        .forEach(leftover -> session.execute("DROP INDEX CONCURRENTLY " + leftover));
                if (!RelationDefinition.of(session, segment.name()).indexes().contains(index)) {
                    session.execute(index.create("CONCURRENTLY", segment.name()));
                }
            }
        }
    }
}
