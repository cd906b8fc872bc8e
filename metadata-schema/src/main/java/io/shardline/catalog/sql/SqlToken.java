package io.shardline.catalog.sql;

/** A piece of SQL text as it was written, and where in that text it starts. */
public record SqlToken(Kind kind, String text, int start) {
    /** A STRING is a literal in any of PostgreSQL's quotings. An UNTERMINATED quotation or comment takes the rest. */
    public enum Kind {
        WORD,
        QUOTED_NAME,
        STRING,
        NUMBER,
        SYMBOL,
        UNTERMINATED
    }

    public int end() {
        return start + text.length();
    }

    /** Whether this is the key word or symbol, which is given in lower case. */
    public boolean is(String word) {
        return (kind == Kind.WORD || kind == Kind.SYMBOL) && name().equals(word);
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }

    /** The name as PostgreSQL stores it, which folds only ASCII letters. Unicode escapes are not decoded. */
    public String name() {
        if (kind == Kind.QUOTED_NAME) {
            return text.substring(text.indexOf('"') + 1, text.length() - 1).replace("\"\"", "\"");
        }
        int first = 0;
        while (first < text.length() && (text.charAt(first) < 'A' || text.charAt(first) > 'Z')) {
            first++;
        }
        return first == text.length() ? text : foldedFrom(first);
    }

    private String foldedFrom(int first) {
        char[] letters = text.toCharArray();
        for (int i = first; i < letters.length; i++) {
            if (letters[i] >= 'A' && letters[i] <= 'Z') {
                letters[i] = Character.toLowerCase(letters[i]);
            }
        }
        return new String(letters);
    }
}
