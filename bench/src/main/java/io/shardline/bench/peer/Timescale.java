package io.shardline.bench.peer;

import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Peer;
import java.sql.SQLException;

/** A hypertable with hourly chunks and its default index. TimescaleDB chooses how to segment the columnstore. */
public final class Timescale extends Peer {
    public static final String NAME = "TimescaleDB";

    public Timescale(String url) throws SQLException {
        super(NAME, url, "timescaledb");
    }

    @Override
    protected void create(Data data) throws SQLException {
        run(data.dataset().plainTable());
        run("""
                SELECT create_hypertable('%1$s', by_range('%2$s', interval '1 hour'));
                ALTER TABLE %1$s SET (timescaledb.enable_columnstore, timescaledb.orderby = '%2$s DESC')
                """.formatted(data.table(), data.dataset().key()));
    }

    @Override
    public void convert(Data data, int hour) throws SQLException {
        run("""
                SELECT compress_chunk(format('%%I.%%I', chunk_schema, chunk_name)::regclass)
                FROM timescaledb_information.chunks
                WHERE hypertable_schema = '%s' AND hypertable_name = '%s' AND range_start = '%s' AND NOT is_compressed
                """.formatted(SCHEMA, data.table(), Data.hour(hour)));
    }

    @Override
    public long bytes(Data data) throws SQLException {
        return Long.parseLong(
                run("SELECT hypertable_size('" + data.table() + "')").get(0));
    }
}
