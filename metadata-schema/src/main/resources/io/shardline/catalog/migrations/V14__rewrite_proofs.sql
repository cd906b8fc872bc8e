-- Users' transactions read this table, and may stay open. Queueing behind one would hold up every read of the archive.
DO $$
BEGIN
    SET LOCAL lock_timeout = '20ms';
    LOOP
        BEGIN
            LOCK TABLE shardline.segment IN ACCESS EXCLUSIVE MODE;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_catalog.pg_sleep(0.2);
        END;
    END LOOP;
    SET LOCAL lock_timeout = 0;
END
$$;

ALTER TABLE shardline.segment
    -- Set when a successor is complete: what the swap must check. A segment is staged only once, so this never goes stale.
    -- A node of an earlier release does not set it. Its successors then count as unfinished, and are built again.
    ADD proof            text CHECK (proof IN ('late_rows', 'write_detector', 'guard')),
    -- A replaced table is dropped only if the write detectors of these successors are silent.
    ADD silent_detectors bigint[] NOT NULL DEFAULT '{}',
    -- A table that was replaced unread is dropped only if it is still empty.
    ADD must_be_empty    boolean  NOT NULL DEFAULT false;

UPDATE shardline.segment successor
SET proof = CASE WHEN source.shard IS NULL THEN 'late_rows'
                 WHEN successor.shard IS NOT NULL AND successor.row_count = 0 THEN 'guard'
                 ELSE 'write_detector' END
FROM shardline.partition p JOIN shardline.segment source ON source.id = p.segment_id
WHERE successor.id = p.successor_id AND p.successor_late IS NOT NULL;

UPDATE shardline.segment SET silent_detectors = array_remove(watches, 0), must_be_empty = 0 = ANY (watches)
WHERE watches <> '{}';

-- Nodes of earlier releases keep both conditions in the column watches, where 0 means "must be empty". During an upgrade
-- either kind of node may replace a table and either kind may drop it, so each must see what the other wrote.
CREATE FUNCTION shardline.mirror_drop_conditions() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    IF NEW.watches <> OLD.watches THEN
        NEW.silent_detectors := array_remove(NEW.watches, 0);
        NEW.must_be_empty := 0 = ANY (NEW.watches);
    ELSE
        NEW.watches := NEW.silent_detectors || CASE WHEN NEW.must_be_empty THEN '{0}'::bigint[] END;
    END IF;
    RETURN NEW;
END
$$;

CREATE TRIGGER mirror_drop_conditions BEFORE UPDATE OF watches, silent_detectors, must_be_empty ON shardline.segment
FOR EACH ROW EXECUTE FUNCTION shardline.mirror_drop_conditions();
