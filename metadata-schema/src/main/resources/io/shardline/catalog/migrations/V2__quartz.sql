-- The tables that Quartz's JDBC job store reads and writes. We use only simple triggers, but it visits them all.
-- There is a row for each crontab line, so the keys are all the indexes needed.

CREATE TABLE shardline.qrtz_job_details (
    sched_name text, job_name text, job_group text,
    description text, job_class_name text NOT NULL, job_data bytea,
    is_durable boolean NOT NULL, is_nonconcurrent boolean NOT NULL,
    is_update_data boolean NOT NULL, requests_recovery boolean NOT NULL,
    PRIMARY KEY (sched_name, job_name, job_group)
);

CREATE TABLE shardline.qrtz_triggers (
    sched_name text, trigger_name text, trigger_group text,
    job_name text NOT NULL, job_group text NOT NULL, description text, job_data bytea,
    trigger_state text NOT NULL, trigger_type text NOT NULL, priority integer, misfire_instr smallint,
    start_time bigint NOT NULL, end_time bigint, next_fire_time bigint, prev_fire_time bigint, calendar_name text,
    PRIMARY KEY (sched_name, trigger_name, trigger_group),
    FOREIGN KEY (sched_name, job_name, job_group) REFERENCES shardline.qrtz_job_details
);

CREATE TABLE shardline.qrtz_simple_triggers (
    sched_name text, trigger_name text, trigger_group text,
    repeat_count bigint NOT NULL, repeat_interval bigint NOT NULL, times_triggered bigint NOT NULL,
    PRIMARY KEY (sched_name, trigger_name, trigger_group),
    FOREIGN KEY (sched_name, trigger_name, trigger_group) REFERENCES shardline.qrtz_triggers
);

CREATE TABLE shardline.qrtz_fired_triggers (
    sched_name text, entry_id text, instance_name text NOT NULL,
    trigger_name text NOT NULL, trigger_group text NOT NULL, job_name text, job_group text,
    fired_time bigint NOT NULL, sched_time bigint NOT NULL, priority integer NOT NULL, state text NOT NULL,
    is_nonconcurrent boolean, requests_recovery boolean,
    PRIMARY KEY (sched_name, entry_id)
);

CREATE TABLE shardline.qrtz_scheduler_state (
    sched_name text, instance_name text, last_checkin_time bigint NOT NULL, checkin_interval bigint NOT NULL,
    PRIMARY KEY (sched_name, instance_name)
);

CREATE TABLE shardline.qrtz_locks (sched_name text, lock_name text, PRIMARY KEY (sched_name, lock_name));

-- Left to Quartz, nodes that start together would race to insert these.
INSERT INTO shardline.qrtz_locks VALUES ('shardline', 'TRIGGER_ACCESS'), ('shardline', 'STATE_ACCESS');

-- These stay empty, and have only the columns that Quartz looks at while they are.
CREATE TABLE shardline.qrtz_paused_trigger_grps (sched_name text, trigger_group text);
CREATE TABLE shardline.qrtz_cron_triggers (sched_name text, trigger_name text, trigger_group text);
CREATE TABLE shardline.qrtz_simprop_triggers (LIKE shardline.qrtz_cron_triggers);
CREATE TABLE shardline.qrtz_blob_triggers (LIKE shardline.qrtz_cron_triggers);
