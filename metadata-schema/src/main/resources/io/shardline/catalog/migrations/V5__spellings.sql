-- Shards and files keep values of the user's own types as text. This lists what such text stands for: an enum's label
-- for one of its values, and a row of so many fields for certain attributes.
CREATE FUNCTION shardline.spellings(root oid) RETURNS TABLE (attnum smallint, type oid, spelling text, meaning text)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog AS $$
    WITH RECURSIVE used (attnum, type) AS (
        SELECT attnum, atttypid FROM pg_attribute WHERE attrelid = root AND atttypid >= 16384
        UNION
        SELECT used.attnum, part FROM used JOIN pg_type t ON t.oid = type, LATERAL (
            VALUES (typbasetype), (typelem)
            UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid
            UNION ALL SELECT rngsubtype FROM pg_range WHERE type IN (rngtypid, rngmultitypid)) parts (part)
        WHERE part >= 16384)
    SELECT attnum, type, format('the label %L', enumlabel), e.oid::text FROM used JOIN pg_enum e ON enumtypid = type
    UNION ALL
    SELECT used.attnum, type, format('a row of %s fields', count(*)), array_agg(a.attnum ORDER BY a.attnum)::text
    FROM used JOIN pg_type t ON t.oid = type JOIN pg_attribute a ON attrelid = typrelid AND a.attnum > 0 AND NOT attisdropped
    GROUP BY 1, 2
$$;

-- Changes whenever the root's columns, checks, indexes or spellings do. Takes no lock on the table.
CREATE OR REPLACE FUNCTION shardline.fingerprint(root oid, template oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog AS $$
DECLARE
    columns   text;
    own_types boolean;
    spellings text;
BEGIN
    SELECT string_agg(concat_ws(',', attnum, attname, atttypid, atttypmod, attnotnull, attcollation, attgenerated),
                      ';' ORDER BY attnum), bool_or(atttypid >= 16384)
    INTO columns, own_types FROM pg_attribute WHERE attrelid = root AND attnum > 0 AND NOT attisdropped;
    IF own_types THEN
        SELECT string_agg(s::text, ';' ORDER BY s) INTO spellings FROM shardline.spellings(root) s;
    END IF;
    RETURN md5(concat_ws('|', columns,
        (SELECT string_agg(concat_ws(',', oid, conname, convalidated), ';' ORDER BY oid)
         FROM pg_constraint WHERE conrelid = root AND contype = 'c'),
        (SELECT string_agg(indexrelid::text, ';' ORDER BY indexrelid) FROM pg_index WHERE indrelid = template),
        spellings));
END
$$;
