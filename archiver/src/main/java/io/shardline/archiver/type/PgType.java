package io.shardline.archiver.type;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The built-in types of PostgreSQL that Shardline treats specially, with every name that each goes by. */
public enum PgType {
    BOOLEAN("bool", "boolean"),
    INT2("int2", "smallint"),
    INT4("int4", "integer", "int"),
    INT8("int8", "bigint"),
    NUMERIC("numeric", "decimal"),
    FLOAT4("float4", "real"),
    FLOAT8("float8", "double precision", "float"),
    MONEY("money"),
    TEXT("text"),
    VARCHAR("varchar", "character varying"),
    BPCHAR("bpchar", "character", "char"),
    NAME("name"),
    BYTEA("bytea"),
    UUID("uuid"),
    JSON("json"),
    JSONB("jsonb"),
    DATE("date"),
    TIME("time", "time without time zone"),
    TIMETZ("timetz", "time with time zone"),
    TIMESTAMP("timestamp", "timestamp without time zone"),
    TIMESTAMPTZ("timestamptz", "timestamp with time zone"),
    /** An interval with all its fields. One that is limited, such as {@code interval day}, counts as OTHER. */
    INTERVAL("interval"),
    /** Any other type. Two such types need not be the same, so compare their full names instead. */
    OTHER("");

    private static final Map<String, PgType> BY_NAME = new HashMap<>();

    static {
        for (PgType type : values()) {
            BY_NAME.put(type.catalogName, type);
            type.sqlNames.forEach(name -> BY_NAME.put(name, type));
        }
    }

    private final String catalogName;

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<String> sqlNames;

    PgType(String catalogName, String... sqlNames) {
        this.catalogName = catalogName;
        this.sqlNames = List.of(sqlNames);
    }

    static PgType named(String name) {
        return BY_NAME.getOrDefault(name, OTHER);
    }

    /** The name in {@code pg_type}. It implies no modifier, so a cast to it cuts and rounds nothing. */
    public String catalogName() {
        return catalogName;
    }

    /** The most decimal digits that a value of an integer type has. */
    public int integerDigits() {
        return switch (this) {
            case INT2 -> 5;
            case INT4 -> 10;
            case INT8 -> 19;
            default -> throw new IllegalStateException(this + " is not an integer type");
        };
    }

    public boolean isInteger() {
        return this == INT2 || this == INT4 || this == INT8;
    }
}
