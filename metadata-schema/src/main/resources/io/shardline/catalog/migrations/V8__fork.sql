-- Has a row once shardline fork has begun on this database. It lets an interrupted fork go on where it stopped.
CREATE TABLE shardline.fork (
    single      boolean PRIMARY KEY DEFAULT true CHECK (single),
    -- The installation id of production.
    source      text        NOT NULL,
    range_start timestamptz NOT NULL,
    range_end   timestamptz NOT NULL,
    stage       text        NOT NULL CHECK (stage IN ('clearing', 'copying', 'done'))
);
