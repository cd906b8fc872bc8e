-- Checks that run when a statement is planned. The planner computes each call of an IMMUTABLE function on constants,
-- also in the expressions of a table's statistics objects, and DDL on a table makes it plan again. So a function that is
-- declared IMMUTABLE here, though it reads the catalog, runs just when its answer may have changed.

-- The NOT NULLs (by column) and checks (with no column) that the root has, and that foreign partitions may break.
-- PostgreSQL takes these on trust. A rule is noticed once it is in the recorded shape, and tested a while later.
CREATE FUNCTION shardline.untested_rules(table_id integer) RETURNS TABLE (column_name name, noticed boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH t AS MATERIALIZED (
        SELECT root, template, shape::jsonb FROM shardline.rooted_table
        WHERE id = $1 AND (shape::jsonb -> 'unproven' <> '[]' OR fingerprint <> shardline.fingerprint(root, template))
          AND EXISTS (SELECT FROM shardline.segment WHERE segment.table_id = $1 AND shard IS DISTINCT FROM 'local'))
    SELECT a.attname, declared
    FROM t JOIN pg_attribute a ON a.attrelid = root AND a.attnum > 0 AND a.attnotnull AND NOT a.attisdropped
    JOIN pg_attribute first ON first.attrelid = template AND first.attname = a.attname
    LEFT JOIN jsonb_array_elements(shape -> 'columns') known ON (known -> 'attnum')::integer = a.attnum,
    coalesce(shape -> 'remote' -> 'fields' @> jsonb_build_array(jsonb_build_object('name', known -> 'remoteName', 'notNull', true)), false) declared
    WHERE CASE WHEN known IS NULL THEN NOT first.atthasmissing
               ELSE NOT declared OR shape -> 'unproven' @> jsonb_build_array(jsonb_build_object('columnId', known -> 'id')) END
    UNION ALL
    SELECT NULL, shape -> 'remote' -> 'checks' @> jsonb_build_array(jsonb_build_object('name', conname))
    FROM t JOIN pg_constraint ON conrelid = root AND contype = 'c'
$$;
REVOKE ALL ON FUNCTION shardline.untested_rules FROM PUBLIC;

-- Whether the table's columns or checks have changed since this transaction took its snapshot.
CREATE FUNCTION shardline.changed_since_snapshot(root oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT current_setting('transaction_isolation') NOT LIKE 'read %' AND EXISTS (
        SELECT FROM (SELECT xmax FROM pg_class WHERE oid = root
                     UNION ALL SELECT xmax FROM pg_attribute WHERE attrelid = root AND NOT attnotnull
                     UNION ALL SELECT xmax FROM pg_constraint WHERE conrelid = root) replaced (by)
        WHERE age(by) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid))
$$;

-- The root is given as a constant so that a plan which holds this call's result depends on the root.
CREATE FUNCTION shardline.rules_are_tested(table_id integer, root regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM shardline.untested_rules(table_id)) AND NOT shardline.changed_since_snapshot(root);
END
$$;

CREATE FUNCTION shardline.may_write_freely(table_id integer, root regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardline.doubt() IS NULL AND NOT shardline.changed_since_snapshot(root)
       AND NOT EXISTS (SELECT FROM shardline.untested_rules(table_id) WHERE NOT noticed);
END
$$;

-- Keeps the planner from answering by an untested rule. From PostgreSQL 17 on, no setting does that for a NOT NULL.
CREATE FUNCTION shardline.distrust_rules(table_id integer, root regclass) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changed boolean := shardline.changed_since_snapshot(root);
    columns name[];
    asked   text;
BEGIN
    SELECT array_agg(column_name) INTO columns FROM (
        SELECT column_name FROM shardline.untested_rules(table_id)
        UNION ALL SELECT attname FROM pg_attribute WHERE changed AND attrelid = root AND attnum > 0) doubtful;
    IF columns IS NULL THEN
        RETURN true;
    END IF;
    PERFORM set_config('constraint_exclusion', 'off', true);
    GET DIAGNOSTICS asked = PG_CONTEXT;
    asked := concat_ws(' ', current_query(), asked);
    IF current_setting('server_version_num')::integer >= 170000 AND array_remove(columns, NULL) <> '{}' AND (
        asked ~* '\mexecute\M|sql function "' OR asked ~* shardline.name_pattern((shardline.indirect_names(root)).names)
        OR (asked ~* '\m(null|isnull|notnull|min|max)\M' AND asked ~* shardline.name_pattern(columns)))
    THEN
        RAISE EXCEPTION 'a new NOT NULL of % has not been tested against its rows on shards and in the archive yet', root
            USING ERRCODE = '40001', DETAIL = 'PostgreSQL would answer this statement as if no row had a NULL there.',
                  HINT = 'Try again once a node has tested it. A rule that is added with shardline alter is tested first.';
    END IF;
    RETURN true;
END
$$;

-- Lets a write go on in a database that may be a copy, or on a table with a rule that its shards do not enforce yet.
CREATE FUNCTION shardline.admit_write(table_id integer, moment text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '3 seconds';
    waited   boolean := false;
    unknown  boolean;
BEGIN
    -- An INSERT locks its partitions as it goes, so only afterwards do the locks tell whether it has left the database.
    -- That is too late where it can reach a shard, because even a row that is rolled back trips a write detector there.
    IF shardline.doubt() IS NOT NULL THEN
        IF EXISTS (SELECT FROM shardline.locked_partitions('{RowExclusiveLock,AccessExclusiveLock}'))
           OR EXISTS (SELECT FROM shardline.segment s JOIN shardline.partition p ON p.segment_id = s.id, shardline.installation i
                      WHERE s.table_id = admit_write.table_id AND s.shard <> 'local' AND NOT i.cut_off)
        THEN
            PERFORM shardline.require_original();
        END IF;
        RETURN;
    END IF;
    WHILE moment = 'BEFORE' LOOP
        unknown := EXISTS (SELECT FROM shardline.untested_rules(table_id) WHERE NOT noticed);
        EXIT WHEN NOT unknown AND NOT (waited AND EXISTS (
            SELECT FROM shardline.segment s JOIN shardline.partition p ON p.segment_id = s.id
            JOIN shardline.managed_table t ON t.id = s.table_id
            WHERE t.id = admit_write.table_id AND s.shard IS NOT NULL AND s.shape_version < t.shape_version));
        -- No node sees a rule before its transaction commits, and an older snapshot never sees a node's work.
        EXIT WHEN clock_timestamp() > deadline OR EXISTS (SELECT FROM shardline.locked_partitions('{AccessExclusiveLock}'))
               OR current_setting('transaction_isolation') NOT LIKE 'read %'
               OR NOT EXISTS (SELECT FROM shardline.lease WHERE starts_with(resource, 'node ') AND expires_at > clock_timestamp());
        waited := true;
        PERFORM pg_sleep(0.02);
    END LOOP;
    IF moment = 'AFTER' AND EXISTS (SELECT FROM shardline.untested_rules(table_id) WHERE NOT noticed)
       AND EXISTS (SELECT FROM shardline.locked_partitions('{RowExclusiveLock}'))
    THEN
        RAISE EXCEPTION 'a new NOT NULL or CHECK of this table has not reached its shards and its archive yet'
            USING ERRCODE = '40001', DETAIL = 'They would store rows that break it.',
                  HINT = 'Commit the new rule, and try again once a node has carried it there. Or add it with shardline alter.';
    END IF;
END
$$;

-- A block gets a statistics object with this call when a swap shows rows that an open transaction must not see yet.
CREATE FUNCTION shardline.require_swap_seen(marker name) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') LIKE 'read %' THEN
        RETURN true;
    END IF;
    IF NOT EXISTS (SELECT FROM pg_statistic_ext WHERE stxname = marker) THEN
        RAISE EXCEPTION 'could not serialize access due to a concurrent move of a partition' USING ERRCODE = '40001',
            DETAIL = 'Its rows were changed, and then archived, restored or moved, after this transaction took its snapshot.',
            HINT = 'Run the transaction again.';
    END IF;
    RETURN true;
END
$$;

GRANT EXECUTE ON FUNCTION shardline.rules_are_tested, shardline.may_write_freely, shardline.distrust_rules,
    shardline.admit_write, shardline.require_swap_seen TO PUBLIC;
