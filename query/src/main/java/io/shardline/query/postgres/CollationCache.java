package io.shardline.query.postgres;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.shardline.catalog.sql.Database;
import io.shardline.query.rules.Collation;
import io.shardline.table.Column;
import io.shardline.table.UnderlyingType;
import java.time.Duration;

/** Asks the coordinator how its collations compare text. */
public final class CollationCache {
    private static final String DEFAULT = "pg_catalog.\"default\"";

    /**
     * Files hold UTF-8, whose order is also that of LATIN1. In SQL_ASCII each byte counts as a character, so even
     * lengths differ.
     */
    private static final String KIND = """
            SELECT CASE WHEN NOT collisdeterministic OR pg_encoding_to_char(encoding) = 'SQL_ASCII' THEN 'NONDETERMINISTIC'
                        WHEN pg_encoding_to_char(encoding) NOT IN ('UTF8', 'LATIN1') THEN 'DETERMINISTIC'
                        WHEN collprovider = 'b' OR (collprovider = 'c' AND collcollate IN ('C', 'POSIX')) THEN 'BYTEWISE'
                        WHEN collprovider = 'd' AND (datlocprovider = 'b' OR (datlocprovider = 'c' AND datcollate IN ('C', 'POSIX'))) THEN 'BYTEWISE'
                        ELSE 'DETERMINISTIC' END
            FROM pg_collation c, pg_database WHERE c.oid = to_regcollation(?) AND datname = current_database()
            """;

    private final LoadingCache<String, Collation> kinds;

    public CollationCache(Database coordinator) {
        kinds = Caffeine.newBuilder()
                .expireAfterWrite(Duration.ofMinutes(1))
                .build(name -> coordinator.get(sql -> sql.texts(KIND, name)).stream()
                        .map(Collation::valueOf)
                        .findFirst()
                        .orElse(Collation.NONDETERMINISTIC));
    }

    public Collation ofDatabase() {
        return kinds.get(DEFAULT);
    }

    public Collation of(Column column) {
        UnderlyingType.Builtin builtin = column.asBuiltin();
        return kinds.get(builtin == null || builtin.collation() == null ? DEFAULT : builtin.collation());
    }
}
