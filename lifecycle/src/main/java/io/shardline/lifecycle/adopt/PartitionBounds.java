package io.shardline.lifecycle.adopt;

import io.shardline.catalog.sql.SqlScanner;
import io.shardline.catalog.sql.SqlToken;
import java.util.List;
import java.util.Optional;

/** The bounds of a partition by range on one column, as SQL literals. MINVALUE and MAXVALUE are empty. */
record PartitionBounds(Optional<String> lower, Optional<String> upper) {
    /** Takes what pg_get_expr prints. A plain table prints nothing, and so has neither bound. */
    static PartitionBounds parse(String forValues) {
        List<SqlToken> tokens = SqlScanner.scan(forValues);
        return new PartitionBounds(literalAfter("from", tokens), literalAfter("to", tokens));
    }

    /** A parenthesis stands between the word and the literal. */
    private static Optional<String> literalAfter(String word, List<SqlToken> tokens) {
        return tokens.stream()
                .dropWhile(token -> !token.is(word))
                .skip(2)
                .findFirst()
                .filter(bound -> !bound.is("minvalue") && !bound.is("maxvalue"))
                .map(SqlToken::text);
    }
}
