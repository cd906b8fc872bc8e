package io.shardline.lifecycle.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.Block;
import io.shardline.catalog.BlockGroup;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.policy.CollapsePlanner.Collapse;
import io.shardline.table.layout.BlockTree;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CollapsePlannerTest {
    private static final Instant START = Instant.parse("2023-01-01T00:00:00Z");
    private static final Instant NOW = Instant.parse("2026-03-11T00:00:00Z");

    private final List<Block> blocks = new ArrayList<>();
    private final List<BlockGroup> groups = new ArrayList<>();
    private long lastId;

    @ParameterizedTest
    @CsvSource({"PT5M, 2", "PT1H, 36", "P1D, 36", "P3D, 36", "P7D, 36", "P14D, 36", "P30D, 36"})
    void newBlocksEndAsOneAMonthAndTheRootIsNeverLocked(Duration length, int months) {
        PartitionInterval interval = PartitionInterval.of(length);
        addBlocks(interval, months, true);

        assertThat(collapseAll(interval)).noneMatch(Collapse::locksRoot);
        assertThat(groups).isEmpty();
        assertThat(blocks).hasSize(months);
    }

    @ParameterizedTest
    @CsvSource({"PT5M, 2", "PT1H, 36", "P7D, 36"})
    void blocksUnderTheRootEndAsOneAMonthInSmallSteps(Duration length, int months) {
        PartitionInterval interval = PartitionInterval.of(length);
        addBlocks(interval, months, false);

        assertThat(collapseAll(interval)).allMatch(step -> step.blocks().size() <= CollapsePlanner.MOST_AT_ONCE);
        assertThat(blocks).hasSize(months);
    }

    @Test
    void aMonthWaitsForItsEndItsHotBlocksAndItsLeavingOnes() {
        addBlocks(PartitionInterval.DAY, 4, true);
        Block inFebruary = blocks.get(40);
        blocks.set(40, new Block(inFebruary.id(), inFebruary.range(), true));
        Instant inApril = Instant.parse("2023-04-30T23:59:00Z");

        assertThat(new CollapsePlanner(
                                PartitionInterval.DAY,
                                inApril,
                                tree(),
                                Set.of(blocks.get(0).id()))
                        .collapses())
                .extracting(step -> step.range().start().toString())
                .containsExactly("2023-03-01T00:00:00Z");
    }

    private void addBlocks(PartitionInterval interval, int months, boolean grouped) {
        Instant at = interval.monthOf(START).start();
        for (int month = 0; month < months; month++) {
            Instant end = interval.monthOf(at).end();
            while (at.isBefore(end)) {
                TimeRange range = interval.block().around(at);
                if (grouped) {
                    new BlockPlanner(interval, tree(), List.of())
                            .groupsFor(range)
                            .forEach(group -> groups.add(new BlockGroup(++lastId, group)));
                }
                blocks.add(new Block(++lastId, range, false));
                at = range.end();
            }
        }
    }

    private List<Collapse> collapseAll(PartitionInterval interval) {
        List<Collapse> done = new ArrayList<>();
        List<Collapse> due;
        do {
            due = new CollapsePlanner(interval, NOW, tree(), Set.of()).collapses();
            for (Collapse step : due) {
                blocks.removeAll(step.blocks());
                groups.removeIf(group -> step.range().covers(group.range()));
                assertThat(tree().hasRoomFor(step.range())).isTrue();
                blocks.add(new Block(++lastId, step.range(), false));
            }
            blocks.sort(Comparator.comparing(block -> block.range().start()));
            done.addAll(due);
        } while (!due.isEmpty());
        return done;
    }

    private BlockTree tree() {
        return new BlockTree(blocks, groups);
    }
}
