package io.shardline.integration.fork;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.Trouble;
import io.shardline.integration.Deployment;
import io.shardline.scheduler.ShardlineService;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ForkCommandTest {
    @Test
    void aCopyThatWasCutOffBecomesAStagingThatKnowsNothingOfProduction(@TempDir Path one, @TempDir Path other)
            throws IOException {
        try (EmbeddedServer server = EmbeddedServer.launch();
                Deployment production = new Deployment(one, server.createDatabase());
                Deployment staging = new Deployment(other)) {
            String secondHour = Deployment.PAST.plus(Duration.ofHours(1)).toString();
            String gateway;
            try (ShardlineService service = production.serve()) {
                production.fill(3, 50);
                production.succeed(
                        "run",
                        "archive",
                        "--to",
                        Deployment.PAST.plus(Duration.ofHours(2)).toString());
                gateway = production.coordinator.value("""
                        SELECT option_value FROM pg_user_mappings, pg_options_to_table(umoptions)
                        WHERE srvname = 'shardline_gateway' AND option_name = 'password'
                        """);
                service.lifecycle().coordinator().run(sql -> Trouble.report(sql, "shard", "at port " + server.port()));
            }
            Staging.overwrite(staging.coordinator, production.coordinator);
            staging.coordinator.execute("SELECT shardline.cut_off()");
            production.serve();
            String source = production.file("shardline.yaml").toString();

            assertThat(production.command("fork", "--source", source).exitCode())
                    .isEqualTo(3);
            assertThat(staging.command("fork", "--source", source, "--from", "soon")
                            .err())
                    .contains("--from cannot be 'soon'");
            Deployment.Outcome forked = staging.succeed("fork", "--source", source, "--from", secondHour);

            assertThat(forked.err()).contains("[1/", "50 rows in the archive", "50 rows on local");
            assertThat(forked.out()).contains("is now an installation of its own");
            assertThat(everythingAboutServers(staging.coordinator))
                    .doesNotContain(
                            gateway,
                            server.admin().password(),
                            "port=" + server.port(),
                            "port " + server.port(),
                            "/" + production.coordinator.name() + "\"",
                            "\"holder\":",
                            "\"gateway_port\":",
                            "\"requested_by\":",
                            "\"trigger_name\":");
            staging.serve();
            staging.succeed("run", "precreate");
            staging.succeed("doctor");
            staging.succeed("run", "verify");
            assertThat(staging.coordinator.rows("SELECT * FROM api_calls c ORDER BY c::text"))
                    .hasSize(100)
                    .isEqualTo(production.coordinator.rows(
                            "SELECT * FROM api_calls c WHERE ts >= '" + secondHour + "' ORDER BY c::text"));
            production.succeed("doctor");
        }
    }

    /** The options of foreign servers and user mappings, and every row of the catalog. */
    private static String everythingAboutServers(TestDatabase coordinator) {
        return String.join("\n", coordinator.rows("""
                SELECT srvoptions::text FROM pg_foreign_server UNION ALL SELECT umoptions::text FROM pg_user_mappings
                UNION ALL SELECT query_to_xml(format('SELECT to_json(t) FROM %s t', oid::regclass), false, true, '')::text FROM pg_class
                WHERE relnamespace = 'shardline'::regnamespace AND relkind = 'r'
                """));
    }
}
