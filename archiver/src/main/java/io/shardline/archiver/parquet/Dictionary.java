package io.shardline.archiver.parquet;

import io.shardline.archiver.column.ValueBuffer;
import java.util.Arrays;
import java.util.Optional;

/** The distinct values of a chunk, commonest first: small ids then dominate, and zstd codes them in few bits. */
final class Dictionary {
    private static final int MAX_BYTES = 16 << 20;
    private static final int FIRST_LOOK = 1 << 14;

    /** Linear probing can be made slow by chosen values; past this many probes, the chunk gets no dictionary. */
    private static final int MAX_PROBES = 256;

    private final ValueBuffer entries;
    private final int[] ids;

    private Dictionary(ValueBuffer entries, int[] ids) {
        this.entries = entries;
        this.ids = ids;
    }

    /** Gives up when few values repeat. */
    static Optional<Dictionary> of(ValueBuffer values) {
        int limit = values.size() - values.size() / 4;
        int[] ids = new int[values.size()];
        Table table = new Table(values);
        long bytes = 0;
        for (int i = 0; i < ids.length; i++) {
            int known = table.size;
            ids[i] = table.idOf(i);
            if (ids[i] < 0 || (i == FIRST_LOOK && table.size > FIRST_LOOK - FIRST_LOOK / 64)) {
                return Optional.empty();
            }
            if (ids[i] == known) {
                bytes += values.isBinary() ? values.length(i) : Long.BYTES;
                if (table.size > limit || bytes > MAX_BYTES) {
                    return Optional.empty();
                }
            }
        }
        return ids.length == 0 ? Optional.empty() : Optional.of(byFrequency(values, ids, table));
    }

    private static Dictionary byFrequency(ValueBuffer values, int[] ids, Table table) {
        long[] ranked = new long[table.size];
        Arrays.setAll(ranked, id -> id);
        for (int id : ids) {
            ranked[id] -= 1L << 32;
        }
        Arrays.sort(ranked);
        int[] ranks = new int[ranked.length];
        int[] firsts = new int[ranked.length];
        for (int rank = 0; rank < ranked.length; rank++) {
            ranks[(int) ranked[rank]] = rank;
            firsts[rank] = table.firsts[(int) ranked[rank]];
        }
        for (int i = 0; i < ids.length; i++) {
            ids[i] = ranks[ids[i]];
        }
        return new Dictionary(values.select(firsts), ids);
    }

    ValueBuffer entries() {
        return entries;
    }

    int id(int index) {
        return ids[index];
    }

    /** The bits that the greatest id needs. */
    int width() {
        return Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(entries.size() - 1));
    }

    /** Numbers values in the order in which they first appear. */
    private static final class Table {
        private final ValueBuffer values;
        private int[] slots = new int[256]; // id + 1
        private int[] firsts = new int[128];
        private long[] hashes = new long[128];
        private int size;

        Table(ValueBuffer values) {
            this.values = values;
        }

        int idOf(int index) {
            long hash = values.hash(index);
            int slot = home(hash);
            for (int probes = 0; slots[slot] != 0; probes++, slot = (slot + 1) & (slots.length - 1)) {
                int id = slots[slot] - 1;
                if (hashes[id] == hash && (!values.isBinary() || values.same(firsts[id], index))) {
                    return id;
                }
                if (probes == MAX_PROBES) {
                    return -1;
                }
            }
            firsts[size] = index;
            hashes[size] = hash;
            slots[slot] = ++size;
            if (size == firsts.length) {
                grow();
            }
            return size - 1;
        }

        private int home(long hash) {
            return (int) (ValueBuffer.mix(0, hash) >>> Long.numberOfLeadingZeros(slots.length - 1));
        }

        private void grow() {
            firsts = Arrays.copyOf(firsts, size * 2);
            hashes = Arrays.copyOf(hashes, size * 2);
            slots = new int[size * 8];
            for (int id = 0; id < size; id++) {
                int slot = home(hashes[id]);
                while (slots[slot] != 0) {
                    slot = (slot + 1) & (slots.length - 1);
                }
                slots[slot] = id + 1;
            }
        }
    }
}
