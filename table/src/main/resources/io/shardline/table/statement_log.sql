-- A shard's statement log. StatementLogs runs this once on each shard, with the name of our schema there filled in.
--
-- The log is a setting of the transaction. An entry is a table's name and the time of its first write. A second entry
-- says 'Infinity' for a further write, or 0 for an UPDATE or DELETE that was sent whole after the first, and so scanned
-- the table with no cursor.
CREATE OR REPLACE FUNCTION ${schema}.log_write() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    log   text;
    entry text;
BEGIN
    -- Each expression is set up anew in each transaction, so a plain insert meets only this one.
    IF TG_WHEN = 'AFTER' AND pg_catalog.current_setting('shardline.written', true) = '' AND pg_catalog.set_config(
        'shardline.written', pg_catalog.concat(TG_TABLE_NAME, ' ', pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()), ','), true) <> ''
    THEN
        RETURN NULL;
    END IF;
    log := coalesce(pg_catalog.current_setting('shardline.written', true), '');
    IF pg_catalog.strpos(log, TG_TABLE_NAME) = 0 THEN
        entry := CASE TG_WHEN WHEN 'AFTER' THEN pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()) END;
    ELSIF TG_LEVEL = 'STATEMENT' THEN
        entry := CASE WHEN TG_OP = 'INSERT' OR pg_catalog.strpos(pg_catalog.current_query(), 'WHERE ctid = $1') > 0
                      THEN 'Infinity' ELSE '0' END;
    END IF;
    entry := TG_TABLE_NAME || ' ' || entry || ',';
    IF pg_catalog.strpos(log, entry) = 0 THEN
        log := pg_catalog.set_config('shardline.written', log || entry, true);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION ${schema}.read_log(log text) RETURNS TABLE (name text, first float8, again boolean) LANGUAGE sql AS $$
    SELECT split_part(entry, ' ', 1), min(split_part(entry, ' ', 2)::float8), count(*) > 1
    FROM string_to_table(log, ',') entry WHERE entry <> '' GROUP BY 1
$$;

CREATE OR REPLACE FUNCTION ${schema}.answer_from_log(question text)
RETURNS TABLE (remote_name text, overtaken boolean, opened integer, writes integer) LANGUAGE plpgsql STABLE AS $$
DECLARE
    log   text := concat(CASE WHEN question IN ('begin nested', 'end') THEN current_setting('shardline.written_outside', true) END,
                         current_setting('shardline.written', true));
    began timestamptz := nullif(current_setting('shardline.began', true), '');
BEGIN
    IF question LIKE 'begin%' THEN
        PERFORM set_config('shardline.written', '', true), set_config('shardline.began', clock_timestamp()::text, true),
                set_config('shardline.written_outside', (
                    SELECT string_agg(format('%s %s,%1$s Infinity,', name, first), '')
                    FROM ${schema}.read_log(log) WHERE question <> 'begin'), true);
        RETURN;
    ELSIF question = 'wrote' THEN
        RETURN QUERY SELECT '', false, 0, 0 WHERE pg_current_xact_id_if_assigned() IS NOT NULL;
        RETURN;
    END IF;
    RETURN QUERY
    SELECT name, bool_or(first = 0 OR date_part('epoch', creation_time) > first IS TRUE),
           count(*) FILTER (WHERE creation_time < began)::integer, 1 + bool_or(again)::integer
    FROM ${schema}.read_log(log) LEFT JOIN (SELECT statement, creation_time FROM pg_cursors) c ON strpos(statement, name) > 0 GROUP BY 1;
END $$;

CREATE OR REPLACE VIEW ${schema}.statement_log AS
SELECT question, answer.* FROM unnest(ARRAY['begin', 'begin nested', 'end', 'end nested', 'wrote']) question,
     ${schema}.answer_from_log(question) answer;
