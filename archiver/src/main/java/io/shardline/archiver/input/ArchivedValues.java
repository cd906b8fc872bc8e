package io.shardline.archiver.input;

import io.shardline.archiver.FileInfo;
import io.shardline.archiver.type.PgType;
import io.shardline.archiver.type.SideColumn;
import io.shardline.archiver.type.TypeName;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/**
 * Gives a file of Shardline's own archive its true values back, where a column alone shows less: those in side columns,
 * and the times and UUIDs that format 2 does not mark. For any other file it changes nothing.
 */
final class ArchivedValues {
    private static final TimeLogicalTypeAnnotation TIME =
            LogicalTypeAnnotation.timeType(false, LogicalTypeAnnotation.TimeUnit.MICROS);

    private final Map<Integer, PgType> types = new HashMap<>();
    private final @Nullable GroupType sides;

    ArchivedValues(MessageType schema, Map<String, String> footer) {
        FileInfo.jsonIn(footer)
                .map(FileInfo::fromJson)
                .filter(info -> info.format() > 1)
                .ifPresent(info -> info.columns()
                        .forEach(column -> types.put(
                                column.id(), TypeName.parse(column.type()).base())));
        sides = schema.getFields().stream()
                .filter(field -> !types.isEmpty() && !field.isPrimitive() && idOf(field) == SideColumn.GROUP_ID)
                .map(Type::asGroupType)
                .findFirst()
                .orElse(null);
    }

    boolean isSideGroup(Type field) {
        return field.equals(sides);
    }

    /** The fields, followed by the side columns that they need, if any. */
    List<Type> withSides(List<Type> fields) {
        if (sides == null) {
            return fields;
        }
        GroupType all = sides;
        List<Type> needed = fields.stream()
                .flatMap(field -> Stream.of(SideColumn.EXACT, SideColumn.SCALE).map(side -> side.name(idOf(field))))
                .filter(all::containsField)
                .map(all::getType)
                .toList();
        return needed.isEmpty()
                ? fields
                : Stream.concat(fields.stream(), Stream.of(all.withNewFields(needed)))
                        .toList();
    }

    /** Takes a record of {@link #withSides}, and returns the values of the fields alone. */
    List<@Nullable Object> restore(List<Type> fields, List<@Nullable Object> record) {
        Map<?, ?> beside =
                record.size() > fields.size() && record.get(fields.size()) instanceof Map<?, ?> map ? map : Map.of();
        for (int i = 0; !types.isEmpty() && i < fields.size(); i++) {
            record.set(i, restore(idOf(fields.get(i)), record.get(i), beside));
        }
        return record.subList(0, fields.size());
    }

    private @Nullable Object restore(int id, @Nullable Object value, Map<?, ?> beside) {
        Object exact = beside.get(SideColumn.EXACT.name(id));
        if (exact != null) {
            return exact;
        }
        if (value instanceof BigDecimal number && beside.get(SideColumn.SCALE.name(id)) instanceof Long scale) {
            return number.setScale(
                    Math.max(scale.intValue(), number.stripTrailingZeros().scale()));
        }
        return marked(value, types.getOrDefault(id, PgType.OTHER));
    }

    private static @Nullable Object marked(@Nullable Object value, PgType type) {
        if (value instanceof List<?> list) {
            return list.stream().map(element -> marked(element, type)).toList();
        }
        if (value instanceof byte[] bytes && bytes.length == 16 && type == PgType.UUID) {
            return LogicalValues.uuid(bytes);
        }
        return value instanceof Long micros && type == PgType.TIME ? LogicalValues.timeOfDay(micros, TIME) : value;
    }

    private static int idOf(Type field) {
        return field.getId() == null ? -1 : field.getId().intValue();
    }
}
