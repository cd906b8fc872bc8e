package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import io.shardline.support.DatabaseException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * For a role named shardline, "$user" on the search path is the catalog's schema. Its new tables would be made there,
 * and ours would hide its own. So that schema goes to the end of the role's path in this database, where tables that
 * were made in it are still found.
 */
public final class RoleSearchPath {
    private static final Logger LOG = LoggerFactory.getLogger(RoleSearchPath.class);
    private static final Pattern ENTRY = Pattern.compile("(?:\"[^\"]*\")+|[^,\\s]+");
    private static final String USER = "\"$user\"";
    private static final String CATALOG = "shardline";
    private static final List<String> DEFAULT = List.of(USER, "public");

    /** The names in the catalog's schema that a schema later on the path has too. */
    private static final String NAMESAKES = """
            SELECT relname FROM pg_class WHERE relnamespace = 'shardline'::regnamespace AND relkind NOT IN ('i', 'I')
            INTERSECT
            SELECT relname FROM pg_class WHERE relnamespace <> 'shardline'::regnamespace
                AND relnamespace::regnamespace::text = ANY (?)
            """;

    private RoleSearchPath() {}

    /** Takes effect in the role's later sessions. */
    public static void putCatalogLast(Sql session) {
        List<String> path = current(session);
        if (!session.test("SELECT current_user = 'shardline'") || !path.remove(USER)) {
            return;
        }
        List<String> namesakes = new ArrayList<>(session.texts(NAMESAKES, (Object) path.toArray(String[]::new)));
        namesakes.removeAll(CatalogObjects.names(session));
        if (!namesakes.isEmpty()) {
            LOG.warn(
                    "The schema shardline stays first on its role's search path, where it takes new tables, because"
                            + " {} would come to mean another table. Move or rename it",
                    namesakes.get(0));
            return;
        }
        path.add(CATALOG);
        try {
            session.transaction(sql -> set(sql, path));
        } catch (DatabaseException e) {
            LOG.warn("Cannot move the schema shardline to the end of its role's search path: {}", e.getMessage());
        }
    }

    /** Undoes {@link #putCatalogLast}. */
    public static void restore(Sql transaction) {
        List<String> path = current(transaction);
        if (!transaction.test("SELECT current_user = 'shardline'") || path.contains(USER) || !path.remove(CATALOG)) {
            return;
        }
        path.add(0, USER);
        if (path.equals(DEFAULT)) {
            transaction.execute(alterRole(transaction) + "RESET search_path");
        } else {
            set(transaction, path);
        }
    }

    /** The path that the role's next session in this database starts with. */
    private static List<String> current(Sql sql) {
        String path = sql.text("""
                SELECT coalesce((SELECT substr(setting, length('search_path=') + 1)
                                 FROM pg_db_role_setting, unnest(setconfig) setting
                                 WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
                                   AND setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
                                   AND starts_with(setting, 'search_path=')), reset_val)
                FROM pg_settings WHERE name = 'search_path'
                """);
        return new ArrayList<>(ENTRY.matcher(path)
                .results()
                .map(MatchResult::group)
                .map(entry -> entry.equals("$user") ? USER : entry)
                .toList());
    }

    private static long set(Sql transaction, List<String> path) {
        String alter = alterRole(transaction);
        transaction.execute("SELECT pg_advisory_xact_lock(hashtext('shardline search path'))");
        transaction.execute("SELECT set_config('search_path', ?, true)", String.join(", ", path));
        return transaction.execute(alter + "SET search_path FROM CURRENT; SET LOCAL search_path = pg_catalog");
    }

    private static String alterRole(Sql sql) {
        return sql.text("SELECT format('ALTER ROLE CURRENT_USER IN DATABASE %I ', current_database())");
    }
}
