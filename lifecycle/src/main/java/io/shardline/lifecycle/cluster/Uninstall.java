package io.shardline.lifecycle.cluster;

import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.archive.Run;
import io.shardline.lifecycle.shard.Shards;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.List;

/** Removes what is left of us once every table has been handed back. */
public record Uninstall(Site site) {
    /** Lists a schema's objects one kind to a statement, so that nothing needs CASCADE. */
    private static final String CONTENTS = """
            SELECT format('DROP %s %s', kind, string_agg(name, ', ')) FROM (
                SELECT 1 AS place, 'FUNCTION' AS kind, oid::regprocedure::text AS name, pronamespace AS home FROM pg_proc
                UNION ALL
                SELECT array_position('{v,f,r}', relkind::text) - 4, ('{VIEW,FOREIGN TABLE,TABLE}'::text[])[array_position('{v,f,r}', relkind::text)],
                       oid::regclass::text, relnamespace
                FROM pg_class WHERE relkind IN ('v', 'f', 'r')
            ) objects WHERE home::regnamespace::text = ANY (?) GROUP BY place, kind ORDER BY place
            """;

    public void run() {
        new Identity(site).require();
        List<String> tables = site.coordinator().get(TableRow::all).stream()
                .map(TableRow::name)
                .toList();
        if (!tables.isEmpty()) {
            throw ShardlineException.Kind.REFUSED.error(
                    "These tables still have data with us: " + String.join(", ", tables),
                    "Run the job leave for each first");
        }
        site.shards().names().stream()
                .skip(1)
                .forEach(shard -> site.shards()
                        .get(shard)
                        .atomically(sql -> drop(sql, site.shards().schemaOn(shard))));
        site.coordinator().atomically(sql -> {
            drop(sql, "shardline", ManagedTable.DATA);
            sql.texts(
                            "SELECT quote_ident(srvname) FROM pg_foreign_server WHERE srvname = ? OR starts_with(srvname, ?)",
                            Run.SERVER,
                            Shards.serverOf(""))
                    .forEach(server -> sql.execute(
                            "DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER %1$s; DROP SERVER %1$s".formatted(server)));
        });
        site.inStore(store -> store.list(site.installation() + "/")).stream()
                .filter(key -> !key.endsWith(".parquet"))
                .forEach(site::deleteFromStore);
    }

    private static void drop(Sql transaction, String... schemas) {
        transaction.texts(CONTENTS, (Object) schemas).forEach(transaction::execute);
        transaction.execute("DROP SCHEMA IF EXISTS " + String.join(", ", schemas));
    }
}
