-- An ingest request that has a key. The row is committed before any of the request's rows are.
CREATE TABLE shardline.ingest_request (
    table_id     integer     NOT NULL REFERENCES shardline.managed_table ON DELETE CASCADE,
    key          text        NOT NULL,
    id           uuid        NOT NULL,
    digest       text        NOT NULL,
    -- The time of the rows that gave none, which every retry must use again.
    default_time text,
    -- Where its receipts may be.
    shards       text[]      NOT NULL,
    row_count    bigint      NOT NULL,
    done         boolean     NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (table_id, key)
);
CREATE INDEX ON shardline.ingest_request (created_at);

-- Says that a request's rows in this range are stored; it commits with them. Each shard has a table like this one,
-- which serves local partitions and late rows.
CREATE TABLE shardline.ingest_receipt (
    request     uuid        NOT NULL,
    range_start timestamptz NOT NULL,
    range_end   timestamptz NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (request, range_start)
);
