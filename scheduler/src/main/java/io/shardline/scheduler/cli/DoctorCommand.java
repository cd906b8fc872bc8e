package io.shardline.scheduler.cli;

import io.shardline.scheduler.config.Config;
import io.shardline.scheduler.doctor.Doctor;
import io.shardline.scheduler.doctor.Finding;
import io.shardline.scheduler.doctor.Finding.Level;
import io.shardline.support.Json;
import java.time.Clock;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "doctor",
        description = "Check the servers, the store and the catalog, and say how to mend what is wrong.")
final class DoctorCommand extends ConfiguredCommand {
    @Option(names = "--json", description = "Print the findings as JSON.")
    boolean json;

    @Override
    int run(Config config) {
        List<Finding> findings = Doctor.examine(config, Clock.systemUTC());
        long faults = findings.stream()
                .filter(finding -> finding.level() == Level.FAIL)
                .count();
        if (json) {
            out().println(Json.write(findings));
        } else {
            for (Finding finding : findings) {
                out().printf(
                                "%-4s  %s: %s%n",
                                finding.level(),
                                finding.check(),
                                finding.message().replaceAll("\\s*\\R\\s*", " "));
                if (!finding.fix().isEmpty()) {
                    out().println("      Fix: " + finding.fix());
                }
            }
            out().printf(
                            "%nFaults: %d. Warnings: %d.%n",
                            faults,
                            findings.stream()
                                    .filter(finding -> finding.level() == Level.WARN)
                                    .count());
        }
        return faults == 0 ? 0 : 1;
    }
}
