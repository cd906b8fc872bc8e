package io.shardline.archiver;

/** A finished export; {@code crc} is the CRC32C of the whole file. */
public record WrittenFile(FileInfo info, long bytes, long crc) {}
