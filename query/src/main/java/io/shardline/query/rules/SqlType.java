package io.shardline.query.rules;

import io.shardline.archiver.type.TypeName;
import java.math.BigDecimal;
import java.util.UUID;

/** The types of PostgreSQL that the rules can reason about. */
public enum SqlType {
    BOOLEAN("BOOLEAN"),
    INT2("SMALLINT"),
    INT4("INTEGER"),
    INT8("BIGINT"),
    NUMERIC("BIGINT"),
    FLOAT4("FLOAT"),
    FLOAT8("DOUBLE"),
    TEXT("VARCHAR"),
    /** The 16 bytes, which sort as PostgreSQL sorts them. */
    UUID("BLOB"),
    BYTEA("BLOB"),
    DATE("DATE"),
    /** Microseconds since midnight. */
    TIME("BIGINT"),
    TIMESTAMP("TIMESTAMP"),
    TIMESTAMPTZ("TIMESTAMPTZ"),
    /** PostgreSQL's canonical text of the value. */
    JSONB("VARCHAR"),
    /** A quoted literal or a NULL that waits for its neighbour's type. */
    UNKNOWN("VARCHAR"),
    /** PostgreSQL's text of a value of any type. It can be passed on and tested for NULL, and no more. */
    OPAQUE("VARCHAR");

    final String inDuckDb;

    SqlType(String inDuckDb) {
        this.inDuckDb = inDuckDb;
    }

    /** The type of this name, whatever its modifier. */
    public static SqlType named(String name) {
        return of(TypeName.parse(name));
    }

    public static SqlType of(TypeName name) {
        if (name.array()) {
            return OPAQUE;
        }
        return switch (name.base()) {
            case BOOLEAN -> BOOLEAN;
            case INT2 -> INT2;
            case INT4 -> INT4;
            case INT8 -> INT8;
            case NUMERIC -> NUMERIC;
            case FLOAT4 -> FLOAT4;
            case FLOAT8 -> FLOAT8;
            case TEXT, VARCHAR -> TEXT;
            case UUID -> UUID;
            case BYTEA -> BYTEA;
            case DATE -> DATE;
            case TIME -> TIME;
            case TIMESTAMP -> TIMESTAMP;
            case TIMESTAMPTZ -> TIMESTAMPTZ;
            case JSONB -> JSONB;
            default -> OPAQUE;
        };
    }

    public boolean isInteger() {
        return this == INT2 || this == INT4 || this == INT8;
    }

    public boolean isExact() {
        return isInteger() || this == NUMERIC;
    }

    /** Whether values of the two types compare as they are, with no conversion that could change one. */
    public boolean isAlike(SqlType other) {
        return this == other || (isExact() && other.isExact());
    }

    public boolean isFloat() {
        return this == FLOAT4 || this == FLOAT8;
    }

    public boolean isNumber() {
        return isExact() || isFloat();
    }

    public boolean isDateOrTimestamp() {
        return this == DATE || this == TIMESTAMP || this == TIMESTAMPTZ;
    }

    /** The values that an integer type can hold. */
    ValueRange capacity() {
        long max = this == INT2 ? Short.MAX_VALUE : this == INT4 ? Integer.MAX_VALUE : Long.MAX_VALUE;
        return new ValueRange(BigDecimal.valueOf(-max - 1), BigDecimal.valueOf(max));
    }

    /** Of two number types, the one that PostgreSQL converts the other to. */
    SqlType widest(SqlType other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
