package io.shardline.table.archive;

/**
 * Small files that belong to an archive file and go when it goes. Their keys follow from that file's, so they need no
 * catalog row, and erasure, retention and recovery cover them by covering the file. They lie outside the table's folder,
 * where other programs look for rows.
 */
public record Attachments(ArchiveStore store) {
    /** The key under which the file's attachment of this name is kept. */
    public static String keyOf(String file, String name) {
        return file.replaceFirst("/", "/attachments/") + "/" + name;
    }

    /** The attachments go first, so that none outlives the file by which it is found. */
    public void deleteWithFile(String file) {
        store.use(files -> files.list(keyOf(file, ""))).forEach(store::delete);
        store.delete(file);
    }
}
