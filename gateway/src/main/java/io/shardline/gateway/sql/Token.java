package io.shardline.gateway.sql;

/** A lexical unit. {@code text} is decoded (folded to lower case, or unquoted); the offsets are into the source. */
public record Token(Type type, String text, int start, int end) {
    public enum Type {
        WORD,
        QUOTED,
        STRING,
        BITS,
        NUMBER,
        PARAMETER,
        OPERATOR,
        PUNCTUATION,
        END
    }

    /** Whether this is the given key word, operator or punctuation mark. */
    public boolean is(String symbol) {
        return (type == Type.WORD || type == Type.OPERATOR || type == Type.PUNCTUATION) && text.equals(symbol);
    }

    public boolean isName() {
        return type == Type.WORD || type == Type.QUOTED;
    }
}
