-- The way to the gateway. Anyone may read the view, which adds who is asking; the gateway checks that role's privileges.
DO $$
DECLARE
    answers text := (SELECT string_agg('c' || n, ', ' ORDER BY n) FROM generate_series(1, 64) n);
BEGIN
    EXECUTE format($table$
        CREATE FOREIGN TABLE shardline.gateway_request (caller text, request text, %s text) SERVER shardline_gateway
        OPTIONS (schema_name 'shardline', table_name 'request', fetch_size '10000', use_remote_estimate 'false',
                 async_capable 'false', updatable 'false', truncatable 'false')
        $table$, replace(answers, ',', ' text,'));
    EXECUTE format($view$
        CREATE VIEW shardline.gateway WITH (security_barrier) AS
        SELECT request, %s FROM shardline.gateway_request WHERE caller = (SELECT current_user::text COLLATE "default")
        $view$, answers);
END
$$;

-- Default privileges may have opened our tables. One holds the gateway's password; in another, one names any caller.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl) WHERE relnamespace = 'shardline'::regnamespace AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END
$$;
GRANT SELECT ON shardline.partitions, shardline.gateway TO PUBLIC;

-- The statement to run in place of the given one, and a report on it. These functions have the caller's rights and the
-- caller's search path, because it is on this side that the caller's SQL is analysed and its stable values are fixed.
CREATE FUNCTION shardline.plan(sql text, with_report boolean, OUT statement text, OUT report text)
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    probe     refcursor;
    obstacle  text;
    opening   text;
    asked     text;
    constants text;
BEGIN
    IF strpos(sql, ';') > 0 THEN
        -- Unlike EXECUTE, this refuses a second statement.
        OPEN probe FOR EXECUTE sql;
        CLOSE probe;
    END IF;
    obstacle := CASE
        WHEN current_setting('transaction_isolation') NOT LIKE 'read %' THEN 'the transaction has a snapshot of its own'
        WHEN current_setting('DateStyle') NOT LIKE 'ISO%' OR current_setting('IntervalStyle') <> 'postgres'
          OR current_setting('extra_float_digits')::integer < 1 OR current_setting('bytea_output') <> 'hex'
          OR NOT current_setting('standard_conforming_strings')::boolean OR NOT current_setting('array_nulls')::boolean
          OR current_setting('transform_null_equals')::boolean THEN 'the session reads or prints values in an unusual way'
        END;
    IF obstacle IS NULL THEN
        -- A write to a foreign table takes no transaction id, but it does take a lock. So does creating a table.
        SELECT format('plan(%L, %L, %L, %L, %L, %L', sql, current_setting('TimeZone'), current_setting('DateStyle'),
                      current_schemas(true), coalesce(array_agg(pg_partition_root(relation)::oid), '{}'), with_report),
               CASE WHEN bool_or(mode = 'AccessExclusiveLock' AND (
                        SELECT strpos(lower(sql), lower(relname::text COLLATE "default")) > 0
                        FROM pg_class WHERE oid = relation))
                    THEN 'the transaction has changed a table that the statement may name' END
        INTO opening, obstacle
        FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode <> 'AccessShareLock';
    END IF;
    IF obstacle IS NULL THEN
        asked := opening || ', NULL)';
        SELECT c1, c2, c3 INTO statement, report, constants FROM shardline.gateway WHERE request = asked;
    END IF;
    IF constants IS NOT NULL THEN
        BEGIN
            EXECUTE constants INTO constants;
        EXCEPTION WHEN OTHERS THEN
            obstacle := 'a constant cannot be computed in advance: ' || SQLERRM;
        END;
        IF obstacle IS NULL THEN
            asked := format('%s, %L)', opening, constants);
            SELECT c1, c2 INTO statement, report FROM shardline.gateway WHERE request = asked;
        END IF;
    END IF;
    statement := coalesce(statement, sql);
    report := coalesce('Runs plainly: ' || obstacle, report);
END
$$;

-- Being STABLE, it can run nothing but a SELECT.
CREATE FUNCTION shardline.query(sql text) RETURNS SETOF record LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN QUERY EXECUTE (shardline.plan(sql, false)).statement;
END
$$;

CREATE FUNCTION shardline.explain(sql text) RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN QUERY SELECT string_to_table((shardline.plan(sql, true)).report, E'\n');
END
$$;

GRANT EXECUTE ON FUNCTION shardline.plan, shardline.query, shardline.explain TO PUBLIC;
