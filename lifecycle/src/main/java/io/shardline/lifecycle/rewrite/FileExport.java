package io.shardline.lifecycle.rewrite;

import io.shardline.archiver.WrittenFile;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.ArchivedFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Builds a successor that is a file: writes it, stores it, and reads it back. */
public final class FileExport {
    private final PartitionFileWriter writer;
    private final ArchiveStore store;
    private final ArchiveReader archive;
    private final CoordinatorIdentity identity;
    private final DurableSteps steps;

    public FileExport(
            PartitionFileWriter writer,
            ArchiveStore store,
            ArchiveReader archive,
            CoordinatorIdentity identity,
            DurableSteps steps) {
        this.writer = writer;
        this.store = store;
        this.archive = archive;
        this.identity = identity;
        this.steps = steps;
    }

    ExportedFile run(Rewrite rewrite, Segment file) {
        // A file must not land in the empty mount point of a store that has gone.
        identity.require();
        Path temporary = store.use(Store::scratch);
        try {
            ExportedFile result = steps.around("export", () -> writer.write(rewrite, file, temporary));
            steps.run("store file", () -> put(file, temporary));
            identity.require();
            WrittenFile written = result.written();
            archive.verify(new ArchivedFile(
                    file.id(), file.name(), written.bytes(), written.crc(), written.info(), List.of()));
            return result;
        } finally {
            store.use(files -> Files.deleteIfExists(temporary));
        }
    }

    private void put(Segment file, Path contents) {
        store.use(files -> {
            files.put(file.name(), contents);
            return true;
        });
    }
}
