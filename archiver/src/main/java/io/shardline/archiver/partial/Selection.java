package io.shardline.archiver.partial;

import java.util.List;
import java.util.Set;

/**
 * What a query needs of a file.
 *
 * @param leaves positions among the file's leaf columns
 * @param conditions a row is needed only if it meets them all
 * @param anyRows this many rows are enough, whichever they are
 */
public record Selection(Set<Integer> leaves, List<LeafCondition> conditions, long anyRows) {
    /** Nothing but to know that the file is there. */
    public static final Selection NONE = new Selection(Set.of(), List.of(), 0);
}
