-- postgres_fdw opens a partition's cursor only when a scan gets there, so the scan sees what the session has written
-- meanwhile. On a plain table it would not. The functions here refuse such a write. Each server keeps a statement log:
-- which tables a statement wrote to, and when. The text of the running statements only decides whether to ask for it.

-- The foreign tables of ours on which this session holds one of these locks.
CREATE FUNCTION shardline.locked_partitions(modes text[]) RETURNS TABLE (root oid, server oid, remote_name text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT pg_partition_root(ftrelid)::oid, ftserver, option_value
    FROM pg_locks JOIN pg_foreign_table ON ftrelid = relation JOIN pg_foreign_server s ON s.oid = ftserver,
         pg_options_to_table(ftoptions)
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = ANY (modes) AND starts_with(srvname, 'shardline_')
      AND option_name = 'table_name' AND pg_partition_root(ftrelid) IS NOT NULL
$$;

-- The questions are 'begin' and 'end' around a statement, and 'begin nested' and 'end nested' around one inside it.
-- The last two of each pair list the tables that were written to: whether a scan began there after that, and how many
-- cursors had been opened there before the statement.
CREATE FUNCTION shardline.ask_statement_logs(question text, modes text[])
RETURNS TABLE (remote_name text, overtaken boolean, opened integer)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    log regclass;
BEGIN
    FOREACH log IN ARRAY ARRAY(
        SELECT min(ftrelid) FROM pg_foreign_table
        WHERE 'table_name=statement_log' = ANY (ftoptions) AND ftserver IN (SELECT server FROM shardline.locked_partitions(modes))
        GROUP BY ftserver)
    LOOP
        RETURN QUERY EXECUTE format('SELECT remote_name, overtaken, opened FROM %s WHERE question = %L', log, question);
    END LOOP;
END
$$;
REVOKE ALL ON FUNCTION shardline.locked_partitions, shardline.ask_statement_logs FROM PUBLIC;

-- Whether the text has a word without which no statement scans a table, other than the one scan of an UPDATE or DELETE.
-- Every plain insert pays for this, so it uses no regular expression.
CREATE FUNCTION shardline.may_scan(statements text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    words text := pg_catalog.lower(statements COLLATE "C");
BEGIN
    RETURN pg_catalog.strpos(words, 'select') + pg_catalog.strpos(words, 'using') + pg_catalog.strpos(words, 'with')
         + pg_catalog.strpos(words, 'execute') + pg_catalog.strpos(words, 'sql function "') > 0
        OR pg_catalog.strpos(pg_catalog.replace(words, 'table_', ''), 'table') > 0
        OR pg_catalog.strpos(pg_catalog.replace(words, 'delete from', ''), 'from') > 0;
END
$$;

-- A pattern for the given names, as a statement would name a source of rows: not as a qualifier, and not in a string.
CREATE FUNCTION shardline.name_pattern(names name[]) RETURNS text LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(?<![\w''])(' || string_agg(regexp_replace(replace(name, '"', '""'), '\W', '\\\&', 'g'), '|') || ')(?![\w'']|"?\.)'
    FROM unnest(names) name
$$;

-- The names by which a statement can scan a table without naming it: views, rules and set-returning SQL functions.
CREATE FUNCTION shardline.indirect_names(root oid) RETURNS name[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE source (class, id, name) AS (
            SELECT tableoid, oid, relname FROM pg_class WHERE oid = root
            UNION
            SELECT user_of.* FROM source, LATERAL (
                SELECT c.tableoid, c.oid, relname
                FROM pg_depend JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid) JOIN pg_class c ON c.oid = ev_class
                WHERE (refclassid, refobjid) = (class, id) AND relkind <> 'm'
                UNION ALL
                SELECT p.tableoid, p.oid, proname FROM pg_proc p
                WHERE p.oid >= 16384 AND proretset AND provolatile <> 'v'
                  AND strpos(lower(coalesce(pg_get_function_sqlbody(p.oid), prosrc) COLLATE "C"), lower(name)) > 0) user_of)
        SELECT name FROM source WHERE id <> root);
END
$$;

-- Whether the text may scan a table that the pattern names. A DO block's statements are judged as they run.
CREATE FUNCTION shardline.scans(statements text, pattern text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN shardline.may_scan(statements) AND statements !~* '^(\s|--[^\n]*\n)*do\M'
       AND regexp_replace(statements, '(insert\s+into|copy)\s+("[^"]*"|[\w.])+', '', 'gi') ~* pattern;
END
$$;

-- Called before a write that may overlap a scan, with the call stack. It notes on each server that a statement begins.
CREATE FUNCTION shardline.begin_write(root oid, stack text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- One entry for each write that is being watched, the innermost last.
    writes   jsonb  := coalesce(nullif(current_setting('shardline.writes', true), ''), '[]');
    -- What is known of the client's own statement, which may be long and may run a trigger for each of many rows.
    memo     text[] := nullif(current_setting('shardline.statement', true), '');
    callers  text   := substr(stack, strpos(stack || E'\n', E'\n'));
    -- The statements that functions are running, the innermost first.
    nested   text[] := array_remove(regexp_split_to_array(callers, '\n[^\n]*PL/pgSQL[^\n]*'), '');
    pattern  text;
    scanning boolean;
    readers  integer;
BEGIN
    IF memo[1] IS DISTINCT FROM statement_timestamp()::text || root THEN
        pattern := shardline.name_pattern(shardline.indirect_names(root) || (SELECT relname FROM pg_class WHERE oid = root));
        memo := ARRAY[statement_timestamp()::text || root, pattern, shardline.scans(current_query(), pattern)::text,
                      (left(current_query(), 1000) ~* '\mexecute\M')::text];
        PERFORM set_config('shardline.statement', memo::text, true);
    END IF;
    pattern := memo[2];
    -- The text of a prepared statement or of an SQL function is not at hand, so they count as scanning.
    scanning := CASE WHEN callers = '' THEN memo[3]::boolean OR memo[4]::boolean
                     ELSE shardline.scans(nested[1], pattern) OR nested[1] !~* '\m(insert|update|delete|copy)\M' END;
    SELECT count(*) + (callers <> '' AND memo[3]::boolean IS TRUE)::integer INTO readers FROM (
        SELECT unnest(nested[2:])
        UNION ALL
        -- A cursor WITH HOLD from an earlier transaction has all its rows. The client's own statement has a portal too.
        SELECT statement FROM pg_cursors
        WHERE creation_time >= transaction_timestamp() AND (statement <> current_query() OR statement ~* '\mdeclare\M')
    ) others (statement) WHERE shardline.scans(statement, pattern);
    IF scanning IS NOT TRUE AND readers = 0 AND writes = '[]' THEN
        RETURN;
    END IF;
    -- The parts of a statement with several writes have the same callers.
    IF writes -> -1 ->> 'callers' IS DISTINCT FROM md5(callers) THEN
        PERFORM shardline.ask_statement_logs(
            CASE writes WHEN '[]' THEN 'begin' ELSE 'begin nested' END,
            CASE readers WHEN 0 THEN '{RowExclusiveLock}'::text[] ELSE '{RowExclusiveLock,AccessShareLock,RowShareLock}' END);
    END IF;
    PERFORM set_config('shardline.writes', (writes || jsonb_build_object('callers', md5(callers), 'readers', readers))::text, true);
END
$$;

-- Called after such a write, while its scans are still open.
CREATE FUNCTION shardline.end_write(written oid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    writes  jsonb   := current_setting('shardline.writes');
    readers integer := writes -> -1 -> 'readers';
    log     record;
BEGIN
    PERFORM set_config('shardline.writes', coalesce(nullif(writes - -1, '[]')::text, ''), true);
    FOR log IN SELECT * FROM shardline.ask_statement_logs(
        CASE writes -> -1 -> 'callers' WHEN writes -> 0 -> 'callers' THEN 'end' ELSE 'end nested' END, '{RowExclusiveLock}')
    LOOP
        IF log.overtaken THEN
            RAISE EXCEPTION 'this statement read a partition of % after it had written to it', written::regclass
                USING ERRCODE = '0A000', DETAIL = 'On shards and in the archive it would see its own changes. None was made.',
                      HINT = 'Select the rows into a temporary table first, and write from that in a second statement.';
        END IF;
        IF log.opened < readers AND EXISTS (
            SELECT FROM shardline.locked_partitions('{AccessShareLock,RowShareLock}')
            WHERE root = written AND remote_name = log.remote_name)
        THEN
            RAISE EXCEPTION 'this statement wrote to a partition of % that an open cursor or a calling query has yet to read', written::regclass
                USING ERRCODE = '0A000', DETAIL = 'On shards and in the archive that reader would see the change. None was made.',
                      HINT = 'Close the cursor before you write, or select its rows into a temporary table first and read that.';
        END IF;
    END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION shardline.may_scan, shardline.begin_write, shardline.end_write TO PUBLIC;
