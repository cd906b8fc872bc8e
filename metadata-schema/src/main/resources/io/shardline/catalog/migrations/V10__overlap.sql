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
-- The answer to an end lists the tables that were written to: whether a scan began there after that, how many cursors
-- had been opened there before the statement, and how many writes it took (a shard counts up to two).
-- The question 'wrote' gets one row from each server on which the transaction has changed anything.
CREATE FUNCTION shardline.ask_statement_logs(question text, modes text[])
RETURNS TABLE (server oid, remote_name text, overtaken boolean, opened integer, writes integer)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    log record;
BEGIN
    FOR log IN
        SELECT ftserver, min(ftrelid)::regclass AS name FROM pg_foreign_table
        WHERE 'table_name=statement_log' = ANY (ftoptions) AND ftserver IN (SELECT p.server FROM shardline.locked_partitions(modes) p)
        GROUP BY 1
    LOOP
        RETURN QUERY EXECUTE format('SELECT %s::oid, remote_name, overtaken, opened, writes FROM %s WHERE question = %L',
                                    log.ftserver, log.name, question);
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

-- Whether a write with this call stack needs a closer look. A trigger may run for each row of a long statement, and only
-- begin_write remembers what it has read of that.
CREATE FUNCTION shardline.may_overlap(operation text, stack text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.current_setting('shardline.writes', true) <> '' OR pg_catalog.octet_length(pg_catalog.current_query()) > 10000
       OR shardline.may_scan(pg_catalog.concat(pg_catalog.current_query(), stack))
       OR (operation <> 'INSERT' AND pg_catalog.strpos(pg_catalog.current_query(), '(') + pg_catalog.strpos(stack, E'\n') > 0)
    THEN
        RETURN true;
    END IF;
    -- The statement that begins a transaction finds no cursor open, unless a function of its own has opened one.
    IF pg_catalog.statement_timestamp() = pg_catalog.transaction_timestamp() AND pg_catalog.strpos(stack, E'\n') = 0 THEN
        RETURN false;
    END IF;
    PERFORM FROM pg_catalog.pg_cursor() WHERE statement <> pg_catalog.current_query();
    RETURN FOUND;
END
$$;

-- A pattern for the given names, as a statement would name a source of rows: not as a qualifier, and not in a string.
CREATE FUNCTION shardline.name_pattern(names name[]) RETURNS text LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(?<![\w''])(' || string_agg(regexp_replace(replace(name, '"', '""'), '\W', '\\\&', 'g'), '|') || ')(?![\w'']|"?\.)'
    FROM unnest(names) name
$$;

-- The names by which a statement can scan a table without naming it: views, rules and STABLE functions. A scan is hidden
-- if a function makes it for each row, and so has closed its cursors by the end of the statement.
CREATE FUNCTION shardline.indirect_names(root oid, OUT names name[], OUT hidden_names name[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    WITH RECURSIVE source (class, id, name, hidden) AS (
        SELECT tableoid, oid, relname, false FROM pg_class WHERE oid = root
        UNION
        SELECT user_of.* FROM source, LATERAL (
            SELECT c.tableoid, c.oid, relname, hidden
            FROM pg_depend JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid) JOIN pg_class c ON c.oid = ev_class
            WHERE (refclassid, refobjid) = (class, id) AND relkind <> 'm'
            UNION ALL
            SELECT p.tableoid, p.oid, proname, hidden OR NOT proretset FROM pg_proc p
            WHERE p.oid >= 16384 AND provolatile = 's' AND pronamespace <> 'shardline'::regnamespace
              AND strpos(lower(coalesce(pg_get_function_sqlbody(p.oid), prosrc) COLLATE "C"), lower(name)) > 0) user_of)
    SELECT array_agg(name), array_agg(name) FILTER (WHERE hidden) INTO names, hidden_names FROM source WHERE id <> root;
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
    own      text   := CASE callers WHEN '' THEN current_query() ELSE nested[1] END;
    indirect record;
    pattern  text;
    hidden   boolean;
    scanning boolean;
    readers  integer;
BEGIN
    IF memo[1] IS DISTINCT FROM statement_timestamp()::text || root THEN
        indirect := shardline.indirect_names(root);
        pattern := shardline.name_pattern(indirect.names || (SELECT relname FROM pg_class WHERE oid = root));
        memo := ARRAY[statement_timestamp()::text || root, pattern, shardline.scans(current_query(), pattern)::text,
                      (left(current_query(), 1000) ~* '\mexecute\M')::text, shardline.name_pattern(indirect.hidden_names)];
        PERFORM set_config('shardline.statement', memo::text, true);
    END IF;
    pattern := memo[2];
    hidden := own ~* memo[5];
    -- The text of a prepared statement or of an SQL function is not at hand, so they count as scanning.
    scanning := CASE WHEN callers = '' THEN memo[3]::boolean OR memo[4]::boolean
                     ELSE shardline.scans(own, pattern) OR own !~* '\m(insert|update|delete|copy)\M' END;
    SELECT count(*) + (callers <> '' AND memo[3]::boolean IS TRUE)::integer INTO readers FROM (
        SELECT unnest(nested[2:])
        UNION ALL
        -- A cursor WITH HOLD from an earlier transaction has all its rows. The client's own statement has a portal too.
        SELECT statement FROM pg_cursors
        WHERE creation_time >= transaction_timestamp() AND (statement <> current_query() OR statement ~* '\mdeclare\M')
    ) others (statement) WHERE shardline.scans(statement, pattern);
    IF (scanning OR hidden) IS NOT TRUE AND readers = 0 AND writes = '[]' THEN
        RETURN;
    END IF;
    -- The parts of a statement with several writes have the same callers.
    IF writes -> -1 ->> 'callers' IS DISTINCT FROM md5(callers) THEN
        PERFORM shardline.ask_statement_logs(
            CASE writes WHEN '[]' THEN 'begin' ELSE 'begin nested' END,
            CASE readers WHEN 0 THEN '{RowExclusiveLock}'::text[] ELSE '{RowExclusiveLock,AccessShareLock,RowShareLock}' END);
    END IF;
    -- A write inside WITH may begin after its own statement has opened cursors, which would pass for those of a reader.
    PERFORM set_config('shardline.writes', (writes || jsonb_build_object(
        'callers', md5(callers), 'readers', readers, 'hidden', hidden IS TRUE,
        'masked', (readers > 0 AND scanning AND own ~* '\mwith\M') IS TRUE))::text, true);
END
$$;

-- Whether some statement of this transaction has planned to read this partition.
CREATE FUNCTION shardline.is_read(root oid, remote_name text) RETURNS boolean LANGUAGE sql AS $$
    SELECT ($1, $2) IN (SELECT p.root, p.remote_name FROM shardline.locked_partitions('{AccessShareLock,RowShareLock}') p)
$$;

-- Called after such a write, while its scans are still open.
CREATE FUNCTION shardline.end_write(written oid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    writes  jsonb   := current_setting('shardline.writes');
    readers integer := writes -> -1 -> 'readers';
    hidden  boolean := writes -> -1 -> 'hidden';
    masked  boolean := writes -> -1 -> 'masked';
    log     record;
BEGIN
    PERFORM set_config('shardline.writes', coalesce(nullif(writes - -1, '[]')::text, ''), true);
    FOR log IN SELECT *, sum(answer.writes) OVER () > 1 AS in_steps FROM shardline.ask_statement_logs(
        CASE writes -> -1 -> 'callers' WHEN writes -> 0 -> 'callers' THEN 'end' ELSE 'end nested' END, '{RowExclusiveLock}') answer
    LOOP
        IF log.overtaken OR (hidden AND log.in_steps AND shardline.is_read(written, log.remote_name)) THEN
            RAISE EXCEPTION 'this statement read a partition of % after it had written to it', written::regclass
                USING ERRCODE = '0A000', DETAIL = 'On shards and in the archive it would see its own changes. None was made.',
                      HINT = 'Select the rows into a temporary table first, and write from that in a second statement.';
        END IF;
        IF (log.opened < readers OR masked) AND shardline.is_read(written, log.remote_name) THEN
            RAISE EXCEPTION 'this statement wrote to a partition of % that an open cursor or a calling query has yet to read', written::regclass
                USING ERRCODE = '0A000', DETAIL = 'On shards and in the archive that reader would see the change. None was made.',
                      HINT = 'Close the cursor before you write, or select its rows into a temporary table first and read that.';
        END IF;
    END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION shardline.may_scan, shardline.may_overlap, shardline.begin_write, shardline.end_write TO PUBLIC;
