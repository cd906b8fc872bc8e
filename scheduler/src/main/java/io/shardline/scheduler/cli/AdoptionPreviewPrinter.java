package io.shardline.scheduler.cli;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.adopt.AdoptionPreview;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.scheduler.config.Config;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** {@code run adopt --dry-run}. It is run on production to evaluate us, so unlike other jobs it installs no catalog. */
final class AdoptionPreviewPrinter {
    private AdoptionPreviewPrinter() {}

    /** Returns the exit code. */
    static int print(Config config, JobRequest request, boolean json, PrintWriter out) {
        try (Database coordinator =
                new Database("the coordinator", config.settings().coordinator(), 1)) {
            List<AdoptionPreview> previews = chosen(coordinator, config, request).stream()
                    .map(policy -> AdoptionPreview.of(coordinator, policy, request, Instant.now()))
                    .toList();
            if (json) {
                out.println(Json.write(previews));
            } else {
                previews.forEach(preview -> preview.lines().forEach(out::println));
            }
            return previews.stream().anyMatch(AdoptionPreview::blocked) ? Kind.REFUSED.exitCode : 0;
        }
    }

    private static List<TablePolicy> chosen(Database coordinator, Config config, JobRequest request) {
        List<TablePolicy> all = config.settings().tables();
        String name = request.option(JobOption.TABLE).orElse(null);
        if (name == null && !all.isEmpty()) {
            return all;
        }
        try (Sql sql = coordinator.connect()) {
            return List.of(Optional.ofNullable(name)
                    .flatMap(given -> Enrolment.policyAmong(sql, all, given))
                    .orElseThrow(() -> Kind.BAD_INPUT.error(
                            "The table to adopt is not among the configured tables", "Add it under tables")));
        }
    }
}
