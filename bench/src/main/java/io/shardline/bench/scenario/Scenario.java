package io.shardline.bench.scenario;

import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;

/** Measures one path, checks what it measured, and adds rows to the report. */
public interface Scenario {
    /** The name by which the command line selects this scenario. */
    String name();

    void run(Lab lab, Report report) throws Exception;
}
