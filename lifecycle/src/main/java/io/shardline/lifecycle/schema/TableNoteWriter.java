package io.shardline.lifecycle.schema;

import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveStore;

/** Puts a table's {@link TableNote} beside its folder. */
public final class TableNoteWriter {
    private final ArchiveStore store;
    private final CoordinatorIdentity identity;
    private final String installation;

    public TableNoteWriter(ArchiveStore store, CoordinatorIdentity identity, String installation) {
        this.store = store;
        this.identity = identity;
        this.installation = installation;
    }

    void write(ManagedTable table) {
        // If the store is not mounted, the note must not land in its empty mount point.
        identity.require();
        TableNote.of(table).write(store, table.folderIn(installation));
    }
}
