-- Users' transactions read these tables, and may stay open. Queueing behind one would hold up every read of the archive.
DO $$
BEGIN
    SET LOCAL lock_timeout = '20ms';
    LOOP
        BEGIN
            LOCK TABLE shardline.managed_table IN SHARE ROW EXCLUSIVE MODE;
            LOCK TABLE shardline.partition, shardline.segment IN ACCESS EXCLUSIVE MODE;
            -- This locks the view alone, where LOCK TABLE would lock all that it reads.
            ALTER VIEW shardline.partitions OWNER TO CURRENT_USER;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_catalog.pg_sleep(0.2);
        END;
    END LOOP;
    SET LOCAL lock_timeout = 0;
END
$$;

-- Nodes of earlier releases take every file for one partition's. They work through a view with the table's old name,
-- which the format gate drops before any file is shared.
ALTER TABLE shardline.partition RENAME TO range_partition;
CREATE VIEW shardline.partition AS TABLE shardline.range_partition;

-- Replaces the segments of some adjacent partitions. Each of those partitions points at one of its successors.
CREATE TABLE shardline.rewrite (
    -- The id of its first successor.
    id           bigint PRIMARY KEY,
    table_id     integer NOT NULL REFERENCES shardline.managed_table ON DELETE CASCADE,
    run_id       bigint  NOT NULL,
    state        text    NOT NULL DEFAULT 'building' CHECK (state IN ('building', 'staged')),
    -- What the swap checks, to know that the successors still have all the rows.
    proof        text    NOT NULL CHECK (proof IN ('late_rows', 'write_detector', 'guard')),
    -- Whether it only puts all its rows into files, so that a later run may finish it.
    resumable    boolean NOT NULL,
    -- It took in the late rows that this snapshot shows, and they were so many.
    late_version text,
    late_rows    bigint  NOT NULL DEFAULT 0,
    -- Its tables are not archived before this time.
    hot_until    timestamptz
);

ALTER TABLE shardline.segment DROP proof, ADD rewrite_id bigint REFERENCES shardline.rewrite ON DELETE SET NULL;
CREATE INDEX ON shardline.segment (rewrite_id) WHERE rewrite_id IS NOT NULL;

-- These count a partition's rows in a file that it shares, and those of the partitions before it there.
ALTER TABLE shardline.range_partition ADD row_count bigint, ADD rows_before bigint, ADD successor_rows bigint;

-- The partitions of a shared file divide its bytes by their rows. The first slice of a table stands for all of it.
CREATE OR REPLACE VIEW shardline.partitions AS
SELECT t.name AS table_name, p.range_start, p.range_end,
       CASE WHEN p.successor_id IS NULL OR p.state = 'expired' THEN p.state
            WHEN p.state = 'hot' THEN CASE WHEN n.shard IS NULL THEN 'archiving' ELSE 'moving' END
            WHEN n.shard IS NULL THEN 'archived'
            ELSE 'restoring' END AS state,
       s.shard,
       CASE WHEN shared THEN p.row_count WHEN first THEN s.row_count END AS row_count,
       CASE WHEN shared THEN (floor(s.bytes * share_to) - floor(s.bytes * share_from))::bigint
            WHEN first THEN s.bytes END AS bytes,
       CASE WHEN shared THEN (floor(s.source_bytes * share_to) - floor(s.source_bytes * share_from))::bigint
            ELSE s.source_bytes END AS source_bytes
FROM shardline.range_partition p
JOIN shardline.rooted_table t ON t.id = p.table_id
JOIN shardline.segment s ON s.id = p.segment_id
LEFT JOIN shardline.segment n ON n.id = p.successor_id,
LATERAL (SELECT p.range_start = s.range_start AS first,
                s.shard IS NULL AND (p.range_start, p.range_end) <> (s.range_start, s.range_end) AS shared,
                p.rows_before::float8 / greatest(s.row_count, 1) AS share_from,
                CASE WHEN p.range_end = s.range_end THEN 1
                     ELSE (p.rows_before + p.row_count)::float8 / greatest(s.row_count, 1) END AS share_to) part
WHERE t.root IS NULL OR pg_catalog.has_any_column_privilege(t.root, 'SELECT');

-- Takes back what default privileges have granted on new relations of the catalog.
CREATE FUNCTION shardline.revoke_defaults(VARIADIC relations regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl) WHERE oid = ANY (relations) AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END
$$;
SELECT shardline.revoke_defaults('shardline.rewrite', 'shardline.partition');

-- A function's body names its tables as text, so it does not follow the new name by itself.
DO $$
BEGIN
    EXECUTE replace(pg_get_functiondef('shardline.admit_write'::regproc), 'shardline.partition ', 'shardline.range_partition ');
END
$$;
