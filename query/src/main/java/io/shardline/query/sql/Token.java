package io.shardline.query.sql;

/** A lexical unit. {@code text} is decoded (folded to lower case, or unquoted); the offsets are into the source. */
public record Token(Category category, String text, int start, int end) {
    public enum Category {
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
        return (category == Category.WORD || category == Category.OPERATOR || category == Category.PUNCTUATION)
                && text.equals(symbol);
    }

    public boolean isName() {
        return category == Category.WORD || category == Category.QUOTED;
    }
}
