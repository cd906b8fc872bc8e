package io.shardline.table.layout;

import io.shardline.catalog.Block;
import io.shardline.catalog.BlockGroup;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A table's blocks and the groups above them, as the catalog has them. Their ranges alone say which is under which.
 *
 * @param blocks in time order
 * @param groups in time order, with each group before those inside it
 */
public record BlockTree(List<Block> blocks, List<BlockGroup> groups) {
    public static final BlockTree EMPTY = new BlockTree(List.of(), List.of());

    /** The blocks and groups that overlap the range. */
    public static BlockTree read(Sql sql, ManagedTable table, TimeRange range) {
        return new BlockTree(Block.overlapping(sql, table.id(), range), BlockGroup.overlapping(sql, table.id(), range));
    }

    /** The smallest group that covers the range. */
    public Optional<BlockGroup> groupAround(TimeRange range) {
        return groups.stream().filter(group -> group.range().covers(range)).reduce((outer, inner) -> inner);
    }

    /** The relation that a block with this range is a partition of. */
    public String parentOf(ManagedTable table, TimeRange block) {
        return groupAround(block).map(table::relationOf).orElse(table.name());
    }

    public String parentOf(ManagedTable table, BlockGroup group) {
        List<BlockGroup> others =
                groups.stream().filter(other -> !other.equals(group)).toList();
        return new BlockTree(blocks, others).parentOf(table, group.range());
    }

    /** The blocks and groups that the range covers. */
    public BlockTree within(TimeRange range) {
        return new BlockTree(
                blocks.stream().filter(block -> range.covers(block.range())).toList(),
                groups.stream().filter(group -> range.covers(group.range())).toList());
    }

    /** Whether a new block could have this range. */
    public boolean hasRoomFor(TimeRange range) {
        return inTheWayOf(range).findAny().isEmpty();
    }

    /** The range, widened until it cuts no block and no group. */
    public TimeRange widen(TimeRange range) {
        return inTheWayOf(range).reduce(range, TimeRange::span);
    }

    /** The part of {@code wanted} that {@code core} can grow into, without leaving its group or meeting a neighbour. */
    public TimeRange roomAround(TimeRange core, TimeRange wanted) {
        TimeRange room = wanted.span(core);
        room = room.intersect(groupAround(core).map(BlockGroup::range).orElse(room));
        for (TimeRange other : ranges().toList()) {
            if (other.endedBy(core.start())) {
                room = new TimeRange(Collections.max(List.of(room.start(), other.end())), room.end());
            } else if (core.endedBy(other.start())) {
                room = new TimeRange(room.start(), Collections.min(List.of(room.end(), other.start())));
            }
        }
        return room;
    }

    private Stream<TimeRange> inTheWayOf(TimeRange range) {
        Stream<TimeRange> notAround = groups.stream().map(BlockGroup::range).filter(group -> !group.covers(range));
        return Stream.concat(blocks.stream().map(Block::range), notAround).filter(range::overlaps);
    }

    private Stream<TimeRange> ranges() {
        return Stream.concat(blocks.stream().map(Block::range), groups.stream().map(BlockGroup::range));
    }
}
