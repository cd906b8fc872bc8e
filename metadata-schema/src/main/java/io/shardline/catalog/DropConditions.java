package io.shardline.catalog;

import java.util.List;

/**
 * What must hold before a replaced table is dropped, so that a row written straight to it is not lost.
 *
 * @param silentDetectors the ids of the rewrites whose write detectors on the table must be silent
 * @param mustBeEmpty whether the table was replaced unread, because its guard showed it to be empty
 */
public record DropConditions(List<Long> silentDetectors, boolean mustBeEmpty) {
    public static final DropConditions NONE = new DropConditions(List.of(), false);
    public static final DropConditions EMPTY_TABLE = new DropConditions(List.of(), true);
}
