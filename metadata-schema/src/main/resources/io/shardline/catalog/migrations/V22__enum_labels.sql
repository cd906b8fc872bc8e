-- postgres_fdw carries an enum's value as its label, so shards and files hold labels. Renaming a label locks no
-- table and invalidates no plan. The checks here stop statements between such a rename and a node's following it.

-- The label under which a table's values are stored. A write notes a new value itself, so a value may have several rows.
CREATE TABLE shardline.enum_label (
    table_id integer NOT NULL REFERENCES shardline.managed_table ON DELETE CASCADE,
    type     oid     NOT NULL,
    value    oid     NOT NULL,
    label    name    NOT NULL
);
CREATE INDEX ON shardline.enum_label (table_id, value);
ALTER TABLE shardline.enum_label REPLICA IDENTITY FULL;

-- Earlier releases noted each label that they saw, so a rename that they could not follow is followed now.
INSERT INTO shardline.enum_label
SELECT DISTINCT t.id, enumtypid, e.oid, replace(replace(substring(known ->> 'text' FROM '''(.*)''$'), '''''', ''''), E'\\\\', E'\\')
FROM shardline.managed_table t, jsonb_array_elements(t.shape::jsonb -> 'spellings') known
JOIN pg_catalog.pg_enum e ON e.oid::text = known ->> 'meaning' AND enumtypid::text = known ->> 'type';

-- The transaction must not be older than the present snapshot, from whose id it gets its epoch.
CREATE FUNCTION shardline.has_committed(recent xid) RETURNS boolean LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_xact_status((oldest::text::bigint + age(oldest::xid) - age(recent))::text::xid8) = 'committed'
    FROM pg_snapshot_xmin(pg_current_snapshot()) oldest
$$;

-- Each value of a table's enums. It is relabelled if it was renamed, or if it is new and has a label that a stored
-- composite may hold for another value. A snapshot that is older than a rename shows only that the row was replaced.
-- A node of an earlier release would lose the record of a rename, so the view is empty until the format gate opens.
CREATE VIEW shardline.enum_value AS
SELECT used.table_id, used.type, e.oid AS value, l.label AS stored, e.enumlabel AS present, e.xmin AS version,
       CASE WHEN l.value IS NOT NULL THEN e.enumlabel <> l.label ELSE (
           SELECT shape::jsonb -> 'spellings' @> jsonb_build_array(jsonb_build_object(
                      'type', used.type::bigint, 'text', format('the label %L', e.enumlabel)))
           FROM shardline.managed_table WHERE id = used.table_id) END AS relabelled,
       CASE WHEN current_setting('transaction_isolation') NOT LIKE 'read %' AND age(e.xmax) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid)
            THEN shardline.has_committed(e.xmax) ELSE false END AS replaced
FROM (SELECT DISTINCT table_id, type FROM shardline.enum_label) used
JOIN pg_catalog.pg_enum e ON e.enumtypid = used.type
LEFT JOIN shardline.enum_label l ON l.table_id = used.table_id AND l.value = e.oid
WHERE (SELECT format FROM shardline.installation) > 1;

-- The root is given as a constant so that a plan which holds this call's result depends on the root.
CREATE FUNCTION shardline.may_have_labels(root regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM shardline.spellings(root) s JOIN pg_enum ON enumtypid = s.type) OR shardline.changed_since_snapshot(root);
END
$$;

-- Local partitions hold the values themselves, so a table that has no others needs no node.
CREATE FUNCTION shardline.refuse_renamed_label(table_id integer) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM shardline.segment s WHERE s.table_id = $1 AND shard IS DISTINCT FROM 'local') THEN
        RAISE EXCEPTION 'a label of an enum in % was renamed, and its shards and its archive have yet to follow',
                        (SELECT name FROM shardline.rooted_table WHERE id = $1)
            USING ERRCODE = '40001', DETAIL = 'They would take one value for another.',
                  HINT = 'Commit the rename, and run the transaction again in a moment. A node must be running.';
    END IF;
END
$$;
REVOKE ALL ON FUNCTION shardline.refuse_renamed_label FROM PUBLIC;

-- Called before a read.
CREATE FUNCTION shardline.require_labels(table_id integer) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF EXISTS (SELECT FROM shardline.enum_value v WHERE v.table_id = $1 AND (relabelled OR replaced)) THEN
        PERFORM shardline.refuse_renamed_label($1);
    END IF;
    RETURN true;
END
$$;

-- Called before and after a write. A label may be renamed and renamed back while a statement runs, so the transaction
-- remembers which versions of the labels it began with.
CREATE FUNCTION shardline.require_labels_for_write(table_id integer) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    memo     text   := 'shardline.labels_' || table_id;
    began    text[] := nullif(current_setting(memo, true), '');
    versions text[];
    renamed  boolean;
    added    boolean;
BEGIN
    SELECT array_agg(value || '.' || version), bool_or(relabelled OR replaced), bool_or(stored IS NULL) INTO versions, renamed, added
    FROM shardline.enum_value v WHERE v.table_id = $1;
    IF began IS NULL THEN
        PERFORM set_config(memo, coalesce(versions, '{}')::text, true);
    END IF;
    IF renamed OR (began <> versions AND NOT began <@ versions) THEN
        PERFORM shardline.refuse_renamed_label($1);
    END IF;
    IF added THEN
        INSERT INTO shardline.enum_label SELECT $1, type, value, present FROM shardline.enum_value v WHERE v.table_id = $1 AND stored IS NULL;
    END IF;
    RETURN true;
END
$$;

GRANT EXECUTE ON FUNCTION shardline.may_have_labels, shardline.require_labels, shardline.require_labels_for_write TO PUBLIC;

SELECT shardline.revoke_defaults('shardline.enum_label', 'shardline.enum_value');

-- Changes whenever the root's columns, checks, indexes or spellings do. Takes no lock on the table. For a table with
-- types of the user's own it also changes when the format gate opens, since only then does a shape say what they are.
CREATE OR REPLACE FUNCTION shardline.fingerprint(root oid, template oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog AS $$
DECLARE
    columns   text;
    own_types boolean;
    spellings text;
    labels    text;
BEGIN
    SELECT string_agg(concat_ws(',', attnum, attname, atttypid, atttypmod, attnotnull, attcollation, attgenerated), ';' ORDER BY attnum),
           bool_or(atttypid >= 16384)
    INTO columns, own_types FROM pg_attribute WHERE attrelid = root AND attnum > 0 AND NOT attisdropped;
    IF own_types THEN
        SELECT string_agg(concat(s::text, e.xmin), ';' ORDER BY s) INTO spellings
        FROM shardline.spellings(root) s LEFT JOIN pg_enum e ON e.enumtypid = s.type AND e.oid::text = s.meaning;
        SELECT concat(format, EXISTS (
            SELECT FROM shardline.rooted_table t JOIN shardline.enum_label l ON l.table_id = t.id
            JOIN pg_enum e ON (e.oid, e.enumtypid) = (l.value, l.type) WHERE t.root = $1 AND e.enumlabel <> l.label))
        INTO labels FROM shardline.installation;
    END IF;
    RETURN md5(concat_ws('|', columns,
        (SELECT string_agg(concat_ws(',', oid, conname, convalidated), ';' ORDER BY oid)
         FROM pg_constraint WHERE conrelid = root AND contype = 'c'),
        (SELECT string_agg(indexrelid::text, ';' ORDER BY indexrelid) FROM pg_index WHERE indrelid = template),
        spellings, labels));
END
$$;
