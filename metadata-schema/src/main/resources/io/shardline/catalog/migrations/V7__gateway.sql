-- How the node's gateway encrypts; see GatewayTls. NULL for a node of the release before this column.
ALTER TABLE shardline.node ADD COLUMN gateway_tls text;

-- The gateway's password is now in its user mapping alone, and previous_gateway_password holds only SCRAM keys. Nodes of
-- the earlier release still copy gateway_password into the mapping, so the password is changed when the last has left.
ALTER TABLE shardline.installation
    ADD COLUMN rotated_at   timestamptz NOT NULL DEFAULT '2000-01-01Z',
    -- When the coordinator was last told to use TLS with gateways that it already reached without.
    ADD COLUMN encrypted_at timestamptz NOT NULL DEFAULT '2000-01-01Z';

-- Cancel requests that reached another node than the one with the statement. Anyone who can reach a gateway can send
-- one, so they overwrite each other in a fixed number of slots.
CREATE TABLE shardline.cancel_request (
    slot        integer PRIMARY KEY,
    key_hash    bytea       NOT NULL,
    received_at timestamptz NOT NULL
);

-- Default privileges may have opened the table.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) acl WHERE oid = 'shardline.cancel_request'::regclass AND acl.grantee <> relowner
    LOOP
        EXECUTE 'REVOKE ALL ON shardline.cancel_request FROM ' || grantee;
    END LOOP;
END
$$;

-- Fails if the SQL has TABLESAMPLE on a table of ours, since PostgreSQL ignores the clause on foreign partitions.
CREATE FUNCTION shardline.refuse_samples(sql text) RETURNS void LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    asked text;
BEGIN
    IF sql ILIKE '%tablesample%' COLLATE "C" THEN
        asked := format('check_samples(%L, %L)', sql, current_schemas(true));
        PERFORM FROM shardline.gateway WHERE request = asked;
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION shardline.refuse_samples TO PUBLIC;

-- Being STABLE, it can run nothing but a SELECT.
CREATE OR REPLACE FUNCTION shardline.query(sql text) RETURNS SETOF record LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    PERFORM shardline.refuse_samples(sql);
    RETURN QUERY EXECUTE (shardline.plan(sql, false)).statement;
END
$$;
