-- Each server finds the conflicts between SERIALIZABLE transactions that write to it. If two write to different servers,
-- each may have read what the other wrote, and no server sees both halves. So of two such transactions that overlap and
-- have read a managed table, the second to commit fails.

-- Sequences can be read past a snapshot. They hold the last such transaction to commit, the server that it wrote to
-- (0 for the coordinator, 1 for several), and the last one before it that wrote elsewhere.
CREATE UNLOGGED SEQUENCE shardline.last_writer MINVALUE 0;
CREATE UNLOGGED SEQUENCE shardline.last_writer_place MINVALUE 0;
CREATE UNLOGGED SEQUENCE shardline.last_writer_elsewhere MINVALUE 0;

-- A row here lives only to fire the trigger below at the commit, which comes before any other server commits.
CREATE UNLOGGED TABLE shardline.serializable_write (has_read boolean NOT NULL);

CREATE FUNCTION shardline.note_serializable_write(operation text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') = 'serializable'
       AND current_setting('shardline.serializable', true) IN ('scan', operation) IS NOT TRUE
    THEN
        PERFORM set_config('shardline.serializable', CASE operation WHEN 'INSERT' THEN operation ELSE 'scan' END, true);
        INSERT INTO shardline.serializable_write VALUES (operation <> 'INSERT');
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION shardline.note_serializable_write TO PUBLIC;

-- Whether the transaction has ended, or will end, after this one took its snapshot. A restored dump has ids of the future.
CREATE FUNCTION shardline.is_concurrent(other xid8) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN other <> pg_current_xact_id() AND NOT pg_visible_in_snapshot(other, pg_current_snapshot()) AND pg_xact_status(other) IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;

-- It must find its row without a scan of the table, which would itself conflict with every other such transaction.
CREATE FUNCTION shardline.refuse_write_skew() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    has_read  boolean;
    places    bigint[];
    place     bigint;
    rival     bigint;
BEGIN
    DELETE FROM shardline.serializable_write WHERE ctid = NEW.ctid;
    PERFORM set_config('shardline.serializable', '', true);
    SELECT NEW.has_read OR bool_or(mode IN ('AccessShareLock', 'RowShareLock') AND relation = t.root),
           array_agg(DISTINCT 0) FILTER (WHERE mode = 'RowExclusiveLock' AND relkind = 'r' AND relation <> t.template)
    INTO has_read, places
    FROM pg_locks JOIN pg_class c ON c.oid = relation JOIN shardline.rooted_table t ON t.root = pg_partition_root(relation)
    WHERE pid = pg_backend_pid() AND locktype = 'relation';
    IF has_read THEN
        places := places || ARRAY(SELECT server::bigint FROM shardline.ask_statement_logs('wrote', '{RowExclusiveLock}'));
    END IF;
    IF has_read IS NOT TRUE OR cardinality(places) = 0 THEN
        RETURN NULL;
    END IF;
    place := CASE cardinality(places) WHEN 1 THEN places[1] ELSE 1 END;
    -- Held until the commit, so that the sequences follow the order of commits.
    PERFORM pg_advisory_xact_lock(hashtext('shardline write skew'));
    SELECT CASE WHEN place <> 1 AND place = last_place.last_value THEN elsewhere.last_value ELSE last.last_value END INTO rival
    FROM shardline.last_writer last, shardline.last_writer_place last_place, shardline.last_writer_elsewhere elsewhere;
    IF shardline.is_concurrent(rival::text::xid8) THEN
        RAISE EXCEPTION 'could not serialize access due to read/write dependencies across servers' USING ERRCODE = '40001',
            DETAIL = 'A concurrent transaction read a managed table too, and wrote to it on another server.',
            HINT = 'Run the transaction again.';
    END IF;
    PERFORM setval('shardline.last_writer_elsewhere', rival), setval('shardline.last_writer_place', place),
            setval('shardline.last_writer', pg_current_xact_id()::text::bigint);
    RETURN NULL;
END
$$;

CREATE CONSTRAINT TRIGGER refuse_write_skew AFTER INSERT ON shardline.serializable_write INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION shardline.refuse_write_skew();
ALTER TABLE shardline.serializable_write ENABLE ALWAYS TRIGGER refuse_write_skew;
