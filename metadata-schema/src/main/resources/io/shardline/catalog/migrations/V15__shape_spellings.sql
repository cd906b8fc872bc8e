-- A shape that was recorded before migration 5 has no list of spellings. This gives it an empty one.
UPDATE shardline.managed_table SET shape = (shape::jsonb || '{"spellings": []}')::text
WHERE shape::jsonb -> 'spellings' IS NULL;
