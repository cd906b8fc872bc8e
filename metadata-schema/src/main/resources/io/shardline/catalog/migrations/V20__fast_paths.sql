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

-- Whether a write with this call stack needs a closer look. Each transaction sets up every expression that it reaches, so
-- a small first test lets a client's own plain INSERT skip the rest. Its words are those of may_scan. Being STABLE spares
-- the query a snapshot.
CREATE OR REPLACE FUNCTION shardline.may_overlap(operation text, stack text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF operation <> 'INSERT' OR pg_catalog.strpos(stack, E'\n') > 0 OR pg_catalog.current_setting('shardline.writes', true) <> ''
       OR pg_catalog.octet_length(pg_catalog.current_query()) > 10000
       OR pg_catalog.lower(pg_catalog.current_query() COLLATE "C") LIKE ANY ('{%select%,%using%,%with%,%execute%,%table%,%from%}')
    THEN
        -- A trigger may run for each row of a long statement, and only begin_write remembers what it has read of that.
        IF pg_catalog.current_setting('shardline.writes', true) <> '' OR pg_catalog.octet_length(pg_catalog.current_query()) > 10000
           OR shardline.may_scan(pg_catalog.concat(pg_catalog.current_query(), stack))
           OR (operation <> 'INSERT' AND pg_catalog.strpos(pg_catalog.current_query(), '(') + pg_catalog.strpos(stack, E'\n') > 0)
        THEN
            RETURN true;
        END IF;
    END IF;
    -- The statement that begins a transaction finds no cursor open, unless a function of its own has opened one. In the
    -- extended protocol the two times always differ, so a prepared statement cannot be told from a later one.
    IF pg_catalog.statement_timestamp() = pg_catalog.transaction_timestamp() AND pg_catalog.strpos(stack, E'\n') = 0 THEN
        RETURN false;
    END IF;
    PERFORM FROM pg_catalog.pg_cursor() WHERE statement <> pg_catalog.current_query();
    RETURN FOUND;
END
$$;
