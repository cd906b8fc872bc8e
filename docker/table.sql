CREATE EXTENSION postgres_fdw;
GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO shardline;

CREATE TABLE public.api_calls (
    ts        timestamptz NOT NULL DEFAULT now(),
    tenant_id integer     NOT NULL,
    path      text        NOT NULL,
    status    smallint    NOT NULL
) PARTITION BY RANGE (ts);
ALTER TABLE public.api_calls OWNER TO shardline;
