-- Users' transactions read the installation, and may stay open. Queueing behind one would hold up every write.
DO $$
BEGIN
    SET LOCAL lock_timeout = '20ms';
    LOOP
        BEGIN
            LOCK TABLE shardline.installation, shardline.node IN ACCESS EXCLUSIVE MODE;
            LOCK TABLE shardline.lease IN SHARE ROW EXCLUSIVE MODE;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_catalog.pg_sleep(0.2);
        END;
    END LOOP;
    SET LOCAL lock_timeout = 0;
END
$$;

-- The newest format that may be in use; see FormatGate.
ALTER TABLE shardline.installation ADD format integer NOT NULL DEFAULT 1;

-- Releases from before the gate cannot read this row without a gateway_password, so the gate moves it aside. Otherwise one
-- that stalled would come back and put its own password and TLS options on the gateway's foreign server.
ALTER TABLE shardline.installation ALTER gateway_password DROP NOT NULL, ADD exposed_password text;

-- The newest format that the node knows. Releases from before the gate do not set it.
ALTER TABLE shardline.node ADD format integer NOT NULL DEFAULT 1;

-- Releases from before the gate do not look at it, so the catalog itself must turn them away.
CREATE FUNCTION shardline.refuse_outdated_node() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    in_use integer := (SELECT format FROM shardline.installation);
    known  integer;
BEGIN
    IF TG_TABLE_NAME = 'node' THEN
        known := NEW.format;
    ELSE
        known := (SELECT format FROM shardline.node WHERE name = NEW.holder);
    END IF;
    IF known < in_use THEN
        RAISE 'This installation uses format %, and this node''s release knows only format %', in_use, known
            USING ERRCODE = 'feature_not_supported', HINT = 'Upgrade this node';
    END IF;
    RETURN NEW;
END
$$;

CREATE TRIGGER refuse_outdated_node BEFORE INSERT ON shardline.node
FOR EACH ROW EXECUTE FUNCTION shardline.refuse_outdated_node();

CREATE TRIGGER refuse_outdated_node BEFORE INSERT OR UPDATE ON shardline.lease
FOR EACH ROW EXECUTE FUNCTION shardline.refuse_outdated_node();
