package io.shardline.catalog;

/** The catalog's tables that only Quartz reads and writes. */
public final class QuartzTables {
    public static final String PREFIX = "shardline.qrtz_";

    private QuartzTables() {}
}
