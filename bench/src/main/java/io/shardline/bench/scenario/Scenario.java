package io.shardline.bench.scenario;

import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;

/** Measures one path, checks what it measured, and adds rows to the report. */
public interface Scenario {
    /** As on the command line. */
    String name();

    void run(Lab lab, Report report) throws Exception;
}
