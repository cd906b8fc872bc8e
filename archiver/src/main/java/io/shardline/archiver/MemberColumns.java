package io.shardline.archiver;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.RowGroup;
import io.shardline.archiver.json.MemberCopier;
import io.shardline.archiver.type.SideColumn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Fills the side columns of a file's jsonb columns, as each row group is written. */
final class MemberColumns {
    private final FileSchema schema;
    private final Map<Integer, MemberCopier> copiers = new HashMap<>();

    MemberColumns(FileSchema schema) {
        this.schema = schema;
    }

    /** The first row group that has a value in a column decides on its members. */
    void fill(RowGroup group) {
        for (int i = 0; i < schema.columns().size(); i++) {
            int first = schema.leafOf(i, SideColumn.member(0));
            Chunk documents = group.chunk(i);
            if (first >= 0 && !documents.isBlank()) {
                copiers.computeIfAbsent(i, column -> new MemberCopier(documents.values(), SideColumn.MEMBER_SLOTS))
                        .copy(documents, slot -> group.chunk(first + slot));
            }
        }
    }

    List<String> paths(int column) {
        MemberCopier copier = copiers.get(column);
        return copier == null ? List.of() : copier.paths();
    }
}
