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
    static Optional<Dictionary> of(ValueBuffer values, ValueBuffer hashes) {
        int[] ids = new int[values.size()];
        Table table = new Table(values);
        int firstLook = Math.min(FIRST_LOOK, ids.length);
        boolean worthwhile = ids.length > 0
                && table.number(hashes, 0, firstLook, ids)
                && table.size <= FIRST_LOOK - FIRST_LOOK / 64
                && table.number(hashes, firstLook, ids.length, ids);
        return worthwhile ? Optional.of(byFrequency(values, ids, table)) : Optional.empty();
    }

    private static Dictionary byFrequency(ValueBuffer values, int[] ids, Table table) {
        long[] ranked = new long[table.size];
        Arrays.setAll(ranked, id -> id - ((long) table.counts[id] << 32));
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

    /** The id of each value. */
    int[] ids() {
        return ids;
    }

    /** The bits that the greatest id needs. */
    int width() {
        return Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(entries.size() - 1));
    }

    /** Numbers values in the order in which they first appear. */
    private static final class Table {
        private final ValueBuffer values;
        private int[] slots = new int[1024]; // id + 1
        private int[] counts = new int[128];
        private int[] firsts = new int[128];
        private long[] hashes = new long[128];
        private int size;
        private long bytes;

        Table(ValueBuffer values) {
            this.values = values;
        }

        /** Gives these values their ids, or returns false once a dictionary would not pay. */
        boolean number(ValueBuffer valueHashes, int from, int to, int[] ids) {
            for (int i = from; i < to; i++) {
                long hash = valueHashes.number(i);
                int id = slots[home(hash)] - 1;
                if (id < 0 || hashes[id] != hash || !values.confirmsEqual(firsts[id], i)) {
                    id = findOrAdd(hash, i);
                    if (id < 0) {
                        return false;
                    }
                }
                counts[id]++;
                ids[i] = id;
            }
            return true;
        }

        private int findOrAdd(long hash, int index) {
            int slot = home(hash);
            for (int probes = 0; slots[slot] != 0; probes++, slot = (slot + 1) & (slots.length - 1)) {
                int id = slots[slot] - 1;
                if (hashes[id] == hash && values.confirmsEqual(firsts[id], index)) {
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
            bytes += values.isBinary() ? values.length(index) : Long.BYTES;
            return size > values.size() - values.size() / 4 || bytes > MAX_BYTES ? -1 : size - 1;
        }

        private int home(long hash) {
            return (int) (ValueBuffer.mix(0, hash) >>> Long.numberOfLeadingZeros(slots.length - 1));
        }

        private void grow() {
            firsts = Arrays.copyOf(firsts, size * 2);
            hashes = Arrays.copyOf(hashes, size * 2);
            counts = Arrays.copyOf(counts, size * 2);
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
