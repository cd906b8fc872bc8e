-- Jobs on their way to a serving node, and the answers on their way back; see QueuedJob. A row lives only while someone waits
-- for it. Failures may quote rows, so the table stays out of the WAL, and so out of standbys and their backups.
CREATE UNLOGGED TABLE shardline.job_queue (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job          text    NOT NULL,
    -- Pairs of a name and a value.
    options      text[]  NOT NULL,
    requested_by text    NOT NULL,
    -- The settings that a node must have to take the job.
    settings     text    NOT NULL,
    node         text,
    cancelling   boolean NOT NULL DEFAULT false,
    -- The lines that have not been read yet.
    progress     text[]  NOT NULL DEFAULT '{}',
    run_id       bigint,
    steps        text[],
    summary      text,
    -- Triples of a subject, a kind and a message.
    failures     text[]
);

SELECT shardline.revoke_defaults('shardline.job_queue');
