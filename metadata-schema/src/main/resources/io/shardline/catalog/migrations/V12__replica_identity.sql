-- Under a publication FOR ALL TABLES, PostgreSQL refuses a DELETE on a table with no key, even if it matches no row.
ALTER TABLE shardline.qrtz_paused_trigger_grps REPLICA IDENTITY FULL;
ALTER TABLE shardline.qrtz_cron_triggers REPLICA IDENTITY FULL;
ALTER TABLE shardline.qrtz_simprop_triggers REPLICA IDENTITY FULL;
ALTER TABLE shardline.qrtz_blob_triggers REPLICA IDENTITY FULL;
