package io.shardline.query.split;

import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.Lexer;
import io.shardline.query.sql.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Finds the tables that a statement reads with TABLESAMPLE. The rest of it need not be understood. */
final class TableSampleFinder {
    static final String REQUEST = "check_samples";

    private TableSampleFinder() {}

    static List<Expr> tablesIn(String sql) {
        List<Token> tokens = Lexer.tokens(sql);
        List<Expr> tables = new ArrayList<>();
        for (int at = 0; at < tokens.size(); at++) {
            int start = at + 1;
            if (Stream.of("from", "join", ",", "(").anyMatch(tokens.get(at)::is)
                    && tokens.get(start).isName()
                    && !Stream.of("select", "only").anyMatch(tokens.get(start)::is)) {
                int last = start;
                while (tokens.get(last + 1).is(".") && tokens.get(last + 2).isName()) {
                    last += 2;
                }
                if (isSampled(tokens, last + 1)) {
                    String name = tokens.get(last).text();
                    tables.add(
                            last == start
                                    ? Expr.of(Kind.TABLE, name)
                                    : Expr.of(
                                            Kind.TABLE,
                                            name,
                                            Expr.of(
                                                    Kind.NAME,
                                                    tokens.get(last - 2).text())));
                }
            }
        }
        return tables;
    }

    /** Whether the clause follows here, after any star, alias and column names. */
    private static boolean isSampled(List<Token> tokens, int start) {
        int at = tokens.get(start).is("*") ? start + 1 : start;
        at += tokens.get(at).is("as") ? 1 : 0;
        if (tokens.get(at).isName() && !tokens.get(at).is("tablesample")) {
            at++;
            if (tokens.get(at).is("(")) {
                do {
                    at++;
                } while (tokens.get(at).isName() || tokens.get(at).is(","));
                at += tokens.get(at).is(")") ? 1 : 0;
            }
        }
        return tokens.get(at).is("tablesample") && tokens.get(at + 1).isName();
    }
}
