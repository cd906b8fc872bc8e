package io.shardline.archiver.type;

import io.shardline.archiver.column.ColumnLayout;
import java.util.Locale;

/**
 * A column that goes with one of the table's columns, and that other engines can ignore.
 *
 * @param slot counts a jsonb column's members from 0
 */
public record SideColumn(Role role, int slot) {
    /** How many members of a jsonb column can be copied. Every file has all the slots, so that files have one schema. */
    public static final int MEMBER_SLOTS = 12;

    /** The field id of the group that holds the side columns. No column of a table has an id as high. */
    public static final int GROUP_ID = 1_000_000_000;

    public static final SideColumn EXACT = new SideColumn(Role.EXACT, 0);
    public static final SideColumn SCALE = new SideColumn(Role.SCALE, 0);

    public enum Role {
        /** The text of a value that the column's Parquet type cannot hold. */
        EXACT,
        /** The digits after the point that a plain numeric has. */
        SCALE,
        /** What {@code ->>} gives for one path in a jsonb value. */
        MEMBER
    }

    public static SideColumn member(int slot) {
        return new SideColumn(Role.MEMBER, slot);
    }

    public ColumnLayout layout() {
        return role == Role.SCALE ? ColumnLayout.SIDE_INTEGER : ColumnLayout.SIDE_STRING;
    }

    /** Its number among any column's side columns, from 1. It is part of the file format. */
    public int number() {
        return switch (role) {
            case EXACT -> 1;
            case SCALE -> 2;
            case MEMBER -> 3 + slot;
        };
    }

    /** Its name in a file, beside the column with this id. */
    public String name(int columnId) {
        return role.name().toLowerCase(Locale.ROOT) + "_" + columnId + (role == Role.MEMBER ? "_" + slot : "");
    }
}
