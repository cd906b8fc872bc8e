-- Where the database that owns the shards and the archive was last seen. A copy of its disk has the same identity,
-- and differs only in this.
CREATE TABLE shardline.original (
    single     boolean PRIMARY KEY DEFAULT true CHECK (single),
    started_at timestamptz NOT NULL,
    address    inet,
    port       integer     NOT NULL,
    -- The URLs by which nodes have reached it, without their parameters.
    urls       text[]      NOT NULL DEFAULT '{}',
    -- Why a node has ruled this database out. Only a claim undoes that.
    refusal    text
);

-- Keeps its row through a clean shutdown, and loses it in a crash and in any physical copy of a running server.
CREATE UNLOGGED TABLE shardline.unbroken (single boolean PRIMARY KEY DEFAULT true CHECK (single));

-- The unconfirmed incarnation that a node has last reached.
ALTER TABLE shardline.node ADD COLUMN reached text;
-- Of a node that has no file of its own in the store: the epoch that it reads there, or -1 if there is none.
ALTER TABLE shardline.node ADD COLUMN store_epoch bigint;

-- NULL where the server will not tell, as some managed services will not.
CREATE FUNCTION shardline.system_identifier() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT system_identifier FROM pg_control_system());
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END
$$;

CREATE FUNCTION shardline.timeline() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END
$$;

-- Changes with a dump and restore, a copy of the database, a promotion and a point-in-time recovery. A part that the
-- server hides now, or hid at first, counts as unchanged, so that a GRANT or a REVOKE makes no copy of the original.
CREATE OR REPLACE FUNCTION shardline.identity() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    recorded text := (SELECT identity FROM shardline.installation);
    system   text := nullif(split_part(split_part(recorded, ',', 1), ' ', 2), '');
    timeline text := nullif(split_part(recorded, 'timeline ', 2), '');
BEGIN
    RETURN format('system %s, database %s, catalog %s, timeline %s',
        CASE system WHEN 'unknown' THEN system ELSE coalesce(shardline.system_identifier(), system, 'unknown') END,
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        'shardline.installation'::regclass::oid,
        CASE timeline WHEN 'unknown' THEN timeline ELSE coalesce(shardline.timeline(), timeline, 'unknown') END);
END
$$;

-- Tells apart two databases that run at once, and one database before and after a restart.
CREATE FUNCTION shardline.incarnation() RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
SELECT shardline.identity() || ', started ' || extract(epoch FROM pg_postmaster_start_time())
$$;

-- Why this database may not be the original; NULL if it is.
CREATE FUNCTION shardline.doubt() RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known   record;
    actual  text := shardline.identity();
    here    inet := inet_server_addr();
    my_port integer := current_setting('port');
BEGIN
    SELECT i.identity, i.cut_off, o.* INTO STRICT known FROM shardline.installation i, shardline.original o;
    IF known.cut_off THEN
        RETURN 'This coordinator is a clone that was cut off from the shards and the archive';
    ELSIF pg_is_in_recovery() THEN
        RETURN 'This coordinator is a standby';
    ELSIF known.refusal IS NOT NULL THEN
        RETURN known.refusal;
    ELSIF actual <> known.identity THEN
        RETURN format('This coordinator was restored, copied or promoted: it is (%s), but its catalog belongs to (%s)',
                      actual, known.identity);
    ELSIF known.started_at = pg_postmaster_start_time() OR (known.port = my_port AND known.address = here) THEN
        RETURN NULL;
    END IF;
    -- A local session's address says nothing of the machine, so there a clean shutdown has to do as proof of a restart.
    IF known.port = my_port AND EXISTS (SELECT FROM shardline.unbroken)
       AND (family(here) = family(known.address)
            AND NOT here <<= ANY ('{127.0.0.0/8, ::1}') AND NOT known.address <<= ANY ('{127.0.0.0/8, ::1}')) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    RETURN format('This coordinator was restored, copied or moved: it was started at %s port %s, but its catalog belongs to %s port %s',
                  coalesce(host(here), 'an unknown address,'), my_port, coalesce(host(known.address), 'an unknown address,'), known.port);
END
$$;

CREATE FUNCTION shardline.require_original() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    doubt text := shardline.doubt();
BEGIN
    IF doubt IS NOT NULL THEN
        RAISE EXCEPTION USING ERRCODE = '55000', MESSAGE = doubt,
            DETAIL = 'A write here could change the rows of the original.',
            HINT = 'After a failover, try again: a running node confirms it within seconds. Otherwise run shardline claim --original'
                || ' if this is the one in production now, or shardline fork to give a copy rows of its own.';
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION shardline.require_original() TO PUBLIC;

-- Records this database, where it runs now, as the original. It asks nobody.
CREATE FUNCTION shardline.become_original() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
UPDATE shardline.installation SET identity = shardline.identity(), cut_off = false;
UPDATE shardline.original
SET started_at = pg_postmaster_start_time(), address = inet_server_addr(), port = current_setting('port')::integer, refusal = NULL;
INSERT INTO shardline.unbroken VALUES (true) ON CONFLICT DO NOTHING;
$$;
REVOKE ALL ON FUNCTION shardline.become_original() FROM PUBLIC;

-- An older catalog keeps its identity, so that an upgrade makes no original of a copy.
UPDATE shardline.installation SET identity = shardline.identity() WHERE identity = '';
INSERT INTO shardline.original (started_at, address, port)
VALUES (pg_postmaster_start_time(), inet_server_addr(), current_setting('port')::integer);
INSERT INTO shardline.unbroken VALUES (true);
