package io.shardline.archiver.column;

/** Walks through a chunk, slot by slot. */
public final class ChunkCursor {
    private final Chunk chunk;
    private int slot;
    private int value;

    public ChunkCursor(Chunk chunk) {
        this.chunk = chunk;
    }

    public ValueBuffer values() {
        return chunk.values();
    }

    /** The definition level of the next slot. If it has a value, {@link #nextValue} must follow. */
    public int nextLevel() {
        return chunk.slot(slot++) & Chunk.DEFINITION_MASK;
    }

    public int nextValue() {
        return value++;
    }

    /** Whether the next row of a chunk that is no list has a value. */
    public boolean hasValue() {
        return chunk.hasValue(slot);
    }

    /** Passes over a row that is no list, or that is NULL. */
    public void skip() {
        value += chunk.hasValue(slot++) ? 1 : 0;
    }

    public boolean rowContinues() {
        return slot < chunk.slotCount() && !chunk.startsRow(slot);
    }
}
