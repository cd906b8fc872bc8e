-- A partitioned table above some blocks: a month, or within a month a day of hour blocks. Two groups either nest or
-- are apart, and the parent of a block or group is the smallest group around it, or else the root.
CREATE TABLE shardline.block_group (
    -- It comes from the sequence of blocks, because a group that collapses becomes the block with this id.
    id          bigint PRIMARY KEY,
    table_id    integer     NOT NULL REFERENCES shardline.managed_table ON DELETE CASCADE,
    range_start timestamptz NOT NULL,
    range_end   timestamptz NOT NULL,
    UNIQUE (table_id, range_start, range_end)
);

SELECT shardline.revoke_defaults('shardline.block_group');
