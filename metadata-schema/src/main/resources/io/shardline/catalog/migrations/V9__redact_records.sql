-- Earlier records may quote rows that have since been erased: in an erasure's condition, and in errors from PostgreSQL.
-- A value can hold any text, so its end cannot be found, and the whole condition or cause goes.
UPDATE shardline.job_run SET request = jsonb_set(request::jsonb, '{options,WHERE}', '"..."', false)::text
WHERE job = 'erase';

-- The first line holds only counts.
UPDATE shardline.job_run
SET message = split_part(message, E'\n', 1) || E'\nAn upgrade removed the causes, since they might quote rows'
WHERE strpos(message, E'\n') > 0;

UPDATE shardline.trouble
SET message = 'It failed, and an upgrade removed the cause, since that might quote rows. Run it again to see the cause'
WHERE NOT starts_with(subject, 'rules of ');
