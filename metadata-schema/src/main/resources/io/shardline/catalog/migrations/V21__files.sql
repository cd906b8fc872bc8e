-- Where the store is, as the last node that started sees it: a folder's absolute path, or s3://bucket/prefix.
CREATE TABLE shardline.store (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    location text    NOT NULL
);

-- The store also holds files that have been replaced or have expired, so other programs need this list.
CREATE VIEW shardline.files AS
SELECT t.name AS table_name, s.range_start, s.range_end, (SELECT location FROM shardline.store) || '/' || s.name AS path,
       s.row_count, s.bytes
FROM shardline.segment s
JOIN shardline.range_partition p ON (p.table_id, p.range_start, p.segment_id) = (s.table_id, s.range_start, s.id)
JOIN shardline.rooted_table t ON t.id = s.table_id
WHERE s.shard IS NULL AND p.state = 'archived' AND (t.root IS NULL OR pg_catalog.has_any_column_privilege(t.root, 'SELECT'));

SELECT shardline.revoke_defaults('shardline.store', 'shardline.files');
GRANT SELECT ON shardline.files TO PUBLIC;
