package io.shardline.scheduler.doctor;

import io.shardline.scheduler.doctor.Finding.Level;
import io.shardline.support.ShardlineException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Collects findings. A check that throws is a fault, and the others still run. */
final class DoctorReport {
    private final List<Finding> findings = new ArrayList<>();

    /** Runs a check. The text that it returns is reported as fine, unless it is empty or the check has added a finding. */
    boolean check(String name, Supplier<String> check) {
        int before = findings.size();
        try {
            String seen = check.get();
            if (findings.size() == before && !seen.isEmpty()) {
                findings.add(new Finding(Level.OK, name, seen, ""));
            }
            return true;
        } catch (ShardlineException e) {
            fail(name, e.reason(), e.hint().isEmpty() ? "Mend this cause, and run doctor again" : e.hint());
            return false;
        }
    }

    void warn(String name, String message, String fix) {
        findings.add(new Finding(Level.WARN, name, message, fix));
    }

    void fail(String name, String message, String fix) {
        findings.add(new Finding(Level.FAIL, name, message, fix));
    }

    List<Finding> findings() {
        return List.copyOf(findings);
    }
}
