-- Nodes write to both tables in either order, so waiting for one lock while holding the other could deadlock.
DO $$
BEGIN
    SET LOCAL lock_timeout = '20ms';
    LOOP
        BEGIN
            LOCK TABLE shardline.range_partition, shardline.segment IN SHARE MODE;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_catalog.pg_sleep(0.2);
        END;
    END LOOP;
    SET LOCAL lock_timeout = 0;
END
$$;

-- With these, finding the rows of a range takes a step for each file or hot partition, and none for an archived one.
CREATE INDEX segment_files ON shardline.segment (table_id, range_start) WHERE shard IS NULL;
CREATE INDEX range_partition_hot ON shardline.range_partition (table_id, range_start, range_end) WHERE state = 'hot';
