package io.shardline.query.split;

import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Lexer;
import io.shardline.query.sql.QueryException;
import io.shardline.query.sql.Select;
import io.shardline.query.sql.SelectParser;
import io.shardline.query.sql.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Finds the SELECT blocks over one table in a statement of which the rest need not be understood. */
final class SelectFinder {
    /** Attempts are limited because each one may read to the end of the statement. */
    private static final int MAX_ATTEMPTS = 50;

    /** @param start where its text starts in the statement */
    record Block(Select select, int start, int end, boolean nested) {
        Expr table() {
            return select.from().withoutAlias();
        }
    }

    private SelectFinder() {}

    /** @param skipped told why a SELECT is not among them */
    static List<Block> in(String sql, Consumer<String> skipped) {
        List<Token> tokens = Lexer.tokens(sql);
        List<Block> blocks = new ArrayList<>();
        int depth = 0;
        for (int at = 0, attempts = 0; at < tokens.size() && attempts < MAX_ATTEMPTS; at++) {
            Token token = tokens.get(at);
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            // A SELECT after a closing parenthesis is the body of a WITH.
            if (!token.is("select")
                    || (at > 0
                            && !tokens.get(at - 1).is("(")
                            && !tokens.get(at - 1).is(")"))) {
                continue;
            }
            attempts++;
            try {
                SelectParser.Block parsed = SelectParser.block(tokens, at);
                Block block = new Block(
                        parsed.select(),
                        token.start(),
                        tokens.get(parsed.end() - 1).end(),
                        depth > 0);
                if (!endsAt(tokens, parsed.end())
                        || !block.table().is(Expr.Kind.TABLE)
                        || block.select().from().args().size() > 1) {
                    skipped.accept("a SELECT has a join, a subquery or a clause that cannot be split");
                } else if (block.table().args().isEmpty()
                        && mayBeDefinedByWith(tokens, block.table().text())) {
                    skipped.accept(block.table().text() + " is defined by WITH");
                } else {
                    blocks.add(block);
                }
            } catch (QueryException e) {
                skipped.accept(String.valueOf(e.getMessage()));
            }
        }
        return blocks;
    }

    /** An ORDER BY outside the parentheses may still name the block's input columns. */
    private static boolean endsAt(List<Token> tokens, int end) {
        int next = end;
        while (tokens.get(next).is(")")) {
            next++;
        }
        return next > end
                ? !tokens.get(next).is("order")
                : tokens.get(end).is(";") || tokens.get(end).category() == Token.Category.END;
    }

    private static boolean mayBeDefinedByWith(List<Token> tokens, String name) {
        for (int at = 1; at + 1 < tokens.size(); at++) {
            Token before = tokens.get(at - 1);
            Token after = tokens.get(at + 1);
            if (tokens.get(at).isName()
                    && tokens.get(at).text().equals(name)
                    && (before.is("with") || before.is("recursive") || before.is(","))
                    && (after.is("as") || after.is("("))) {
                return true;
            }
        }
        return false;
    }
}
