package io.shardline.lifecycle.rewrite;

import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.Segment;

/**
 * A successor that has been written.
 *
 * @param sourceBytes the size that its rows had as PostgreSQL tables
 * @param lateRows how many late rows it took in, erased ones included
 * @param erased how many rows were left out
 */
record ExportedFile(Segment segment, WrittenFile written, long sourceBytes, long lateRows, long erased) {}
