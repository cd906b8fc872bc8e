package io.shardline.query.rules;

import static java.util.stream.Collectors.joining;

import io.shardline.query.rules.Decline.Reason;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * jsonb's {@code ->} and {@code ->>} with constant keys. DuckDB respells fractions and containers, so it is trusted
 * with strings, integers, booleans and null only; the rest is cut out of PostgreSQL's own text by {@link #member}.
 */
public final class JsonRules {
    /** The name of {@link #member} in DuckDB. */
    public static final String MEMBER_FUNCTION = "jsonb_member";

    private static final String RESPELLED = "^([\\[{]|-?[0-9]+[.eE]|-?Inf)";

    private JsonRules() {}

    static boolean isStep(Expr node) {
        return (node.is(Kind.OPERATOR, "->") || node.is(Kind.OPERATOR, "->>"))
                && node.args().size() == 2;
    }

    static TranslatedExpr extract(Expr node, ExpressionTranslator translator) {
        List<String> keys = new ArrayList<>();
        Expr source = node;
        do {
            String key = translator.value(source.arg(1)).expect(SqlType.TEXT).constant();
            Reason.LITERAL.unless(key.matches("[\\p{L}\\p{N}_ :@#-]+"), "an unusual JSON key");
            keys.add(0, key);
            source = source.arg(0);
        } while (isStep(source) && source.text().equals("->"));
        Reason.CONSTRUCT.unless(source.is(Kind.COLUMN), "JSON that is not from a column");
        if (node.text().equals("->")) {
            return TranslatedExpr.of(memberOf(translator.value(source), keys), SqlType.JSONB);
        }
        ColumnSource.Member member = translator.member(source, String.join("/", keys));
        return Stream.concat(
                        member.copy().stream(),
                        member.document().map(document -> search(document, keys, translator)).stream())
                .reduce((copy, found) -> copy.withSql("coalesce(" + copy.sql() + ", " + found.sql() + ")"))
                .orElseThrow();
    }

    private static String memberOf(TranslatedExpr document, List<String> keys) {
        return MEMBER_FUNCTION + "(" + document.expect(SqlType.JSONB).sql() + ", "
                + LiteralRules.string(String.join("/", keys)) + ")";
    }

    private static TranslatedExpr search(TranslatedExpr document, List<String> keys, ExpressionTranslator translator) {
        String member = memberOf(document, keys);
        String path =
                LiteralRules.string(keys.stream().map(key -> ".\"" + key + "\"").collect(joining("", "$", "")));
        // Looking for the key costs less than parsing a document that lacks it. The search would halt at every quote.
        String label = LiteralRules.string(keys.get(keys.size() - 1) + "\": ");
        String text = translator
                .scope()
                .share("(CASE WHEN contains(" + document.sql() + ", " + label + ") THEN json_extract_string("
                        + document.sql() + ", " + path + ") END)");
        // A string that only looks like a number or a container is told apart by its quotes.
        return TranslatedExpr.of(
                "(CASE WHEN regexp_matches(" + text + ", '" + RESPELLED + "') THEN (CASE WHEN starts_with(" + member
                        + ", '\"') THEN " + text + " ELSE " + member + " END) ELSE " + text + " END)",
                SqlType.TEXT);
    }

    /** The text of the member at a path of keys joined by slashes, in a document as jsonb prints it. */
    public static @Nullable String member(String json, String path) {
        int at = 0;
        for (String key : path.split("/", -1)) {
            if (json.charAt(at) != '{') {
                return null;
            }
            String label = '"' + key + "\": ";
            for (at++; !json.startsWith(label, at); at += ", ".length()) {
                at = end(json, at);
                if (json.charAt(at) == '}') {
                    return null;
                }
            }
            at += label.length();
        }
        return json.substring(at, end(json, at));
    }

    /** The position of the comma or brace that ends the member in which {@code from} lies. */
    private static int end(String json, int from) {
        int depth = 0;
        for (int at = from; ; at++) {
            char c = json.charAt(at);
            if (c == '"') {
                for (at++; json.charAt(at) != '"'; at++) {
                    at += json.charAt(at) == '\\' ? 1 : 0;
                }
            } else if (depth == 0 && (c == ',' || c == '}')) {
                return at;
            } else {
                depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
            }
        }
    }
}
