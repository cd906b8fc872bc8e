package io.shardline.archiver.input;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.Converter;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.io.api.RecordMaterializer;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.ListLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapKeyValueTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** Builds a record of Java values: a List for a list, a Map for a map or a struct, and {@link LogicalValues} for the rest. */
final class RecordAssembler extends RecordMaterializer<List<@Nullable Object>> {
    private final Map<String, String> durationUnits;
    private final int maxSize;
    private final Group root;
    private long size;

    /** What a group's values become. */
    private enum Shape {
        RECORD,
        STRUCT,
        LIST,
        /** The repeated group between a list and its element. */
        ELEMENT,
        MAP,
        ENTRY
    }

    RecordAssembler(MessageType schema, Map<String, String> durationUnits, int maxSize) {
        this.durationUnits = durationUnits;
        this.maxSize = maxSize;
        root = new Group(schema, Shape.RECORD, record -> size = 0);
    }

    @Override
    public List<@Nullable Object> getCurrentRecord() {
        return Arrays.asList(root.values);
    }

    @Override
    public GroupConverter getRootConverter() {
        return root;
    }

    private void count(int amount) {
        size += amount;
        if (size > maxSize) {
            throw new RecordTooLarge();
        }
    }

    /** Older writers leave out the group between a list and its element. Parquet's specification has these rules. */
    private static Shape shapeOf(GroupType group, GroupType parent, Shape parentShape) {
        LogicalTypeAnnotation logical = group.getLogicalTypeAnnotation();
        if (parentShape == Shape.MAP) {
            return Shape.ENTRY;
        }
        if (parentShape == Shape.LIST
                && group.getFieldCount() == 1
                && !group.getType(0).isRepetition(Type.Repetition.REPEATED)
                && !group.getName().equals("array")
                && !group.getName().equals(parent.getName() + "_tuple")) {
            return Shape.ELEMENT;
        }
        if (logical instanceof ListLogicalTypeAnnotation) {
            return Shape.LIST;
        }
        if (logical instanceof MapLogicalTypeAnnotation || logical instanceof MapKeyValueTypeAnnotation) {
            return Shape.MAP;
        }
        if (logical != null) {
            throw LogicalValues.unsupported(group);
        }
        return Shape.STRUCT;
    }

    private final class Group extends GroupConverter {
        private final GroupType type;
        private final Shape shape;
        private final Consumer<@Nullable Object> parent;
        private final Converter[] children;
        private final boolean[] repeated;
        private @Nullable Object[] values = {};

        Group(GroupType type, Shape shape, Consumer<@Nullable Object> parent) {
            this.type = type;
            this.shape = shape;
            this.parent = parent;
            children = new Converter[type.getFieldCount()];
            repeated = new boolean[children.length];
            for (int i = 0; i < children.length; i++) {
                int index = i;
                repeated[i] = type.getType(i).isRepetition(Type.Repetition.REPEATED);
                children[i] = converter(type.getType(i), value -> put(index, value));
            }
        }

        private Converter converter(Type child, Consumer<@Nullable Object> into) {
            if (!child.isPrimitive()) {
                return new Group(child.asGroupType(), shapeOf(child.asGroupType(), type, shape), into);
            }
            String unit = shape == Shape.RECORD ? durationUnits.get(child.getName()) : null;
            return new Leaf(
                    unit == null ? LogicalValues.of(child.asPrimitiveType()) : LogicalValues.duration(unit), into);
        }

        @SuppressWarnings("unchecked") // start() put the list there
        private void put(int index, @Nullable Object value) {
            count(1);
            if (repeated[index] && values[index] instanceof List<?> list) {
                ((List<@Nullable Object>) list).add(value);
            } else {
                values[index] = value;
            }
        }

        @Override
        public Converter getConverter(int index) {
            return children[index];
        }

        @Override
        public void start() {
            values = new Object[children.length];
            for (int i = 0; i < values.length; i++) {
                values[i] = repeated[i] ? new ArrayList<>() : null;
            }
        }

        @Override
        public void end() {
            parent.accept(
                    switch (shape) {
                        case RECORD, ENTRY -> values;
                        case LIST, ELEMENT -> values[0];
                        case STRUCT -> struct();
                        case MAP -> map();
                    });
        }

        private Map<String, @Nullable Object> struct() {
            Map<String, @Nullable Object> struct = new LinkedHashMap<>();
            for (int i = 0; i < values.length; i++) {
                struct.put(type.getFieldName(i), values[i]);
            }
            return struct;
        }

        private Map<@Nullable Object, @Nullable Object> map() {
            if (!(values[0] instanceof List<?> entries)) {
                throw LogicalValues.unsupported(type);
            }
            Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
            for (Object entry : entries) {
                Object[] pair = (Object[]) entry;
                map.put(pair[0], pair.length > 1 ? pair[1] : null);
            }
            return map;
        }
    }

    private final class Leaf extends PrimitiveConverter {
        private final UnaryOperator<Object> meaning;
        private final Consumer<@Nullable Object> parent;

        Leaf(UnaryOperator<Object> meaning, Consumer<@Nullable Object> parent) {
            this.meaning = meaning;
            this.parent = parent;
        }

        @Override
        public void addBinary(Binary value) {
            count(value.length());
            parent.accept(meaning.apply(value.getBytes()));
        }

        @Override
        public void addBoolean(boolean value) {
            parent.accept(value);
        }

        @Override
        public void addDouble(double value) {
            parent.accept(value);
        }

        @Override
        public void addFloat(float value) {
            parent.accept(value);
        }

        @Override
        public void addInt(int value) {
            addLong(value);
        }

        @Override
        public void addLong(long value) {
            parent.accept(meaning.apply(value));
        }
    }
}
