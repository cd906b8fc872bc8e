package io.shardline.query.duckdb;

import static java.util.stream.Collectors.joining;

import io.shardline.archiver.Relabelling;
import io.shardline.query.rules.LiteralRules;

/** DuckDB's SQL for a file's enum values under the labels that they have now. */
final class PresentLabels {
    private PresentLabels() {}

    static String of(String stored, Relabelling relabelling) {
        if (relabelling.isEmpty()) {
            return stored;
        }
        return relabelling.array()
                ? "array_to_string(list_transform(regexp_extract_all(%s, %s), lambda e: %s), '')"
                        .formatted(stored, DuckDb.literal(Relabelling.ARRAY_TOKEN), replaced("e", relabelling))
                : replaced(stored, relabelling);
    }

    private static String replaced(String text, Relabelling relabelling) {
        return relabelling.replacements().entrySet().stream()
                .map(label -> " WHEN " + LiteralRules.string(label.getKey()) + " THEN "
                        + LiteralRules.string(label.getValue()))
                .collect(joining("", "(CASE " + text, " ELSE " + text + " END)"));
    }
}
