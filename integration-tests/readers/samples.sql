-- The twin of the table that the outside readers read. Its columns are numbered like the catalog's.
CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE TYPE price AS (amount numeric(20,8), note text);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE twin (
    ts timestamptz NOT NULL, id bigint NOT NULL, gone text, old_name integer, narrow smallint, n5 numeric(5,1),
    flag boolean, small smallint, skewed integer, scattered integer, huge bigint, r real, f double precision,
    n9 numeric(9,2), n18 numeric(18,4), n20 numeric(20,2), n38 numeric(38,10), n50 numeric(50,5), free numeric,
    d date, local timestamp, at timestamptz, tm time, label text, kind varchar(9), code char(4), nm name, blob bytea, u uuid, few uuid,
    j json, jb jsonb, flags boolean[], ints integer[], floats real[], amounts numeric(30,2)[], frees numeric[], days date[],
    stamps timestamptz[], times time[], texts text[], blobs bytea[], uuids uuid[], docs jsonb[],
    mood mood, moods mood[], pos positive, p price, span interval, ip inet, zoned timetz, bits varbit, during int4range, nothing integer,
    "two words, (a.b)=`c`;""d""" integer, "é日本" text, "Label" text, "*" integer, "list" integer[]);

-- These rows fill several pages, and their distributions call for each encoding.
INSERT INTO twin (ts, id, flag, small, skewed, scattered, huge, r, f, n9, n18, n38, free, d, label, kind, u, few, ints)
SELECT '2026-01-01Z'::timestamptz + n * interval '200001 us', n, nullif(x % 3, 2) = 0, x % 300 - 150, (x % 1000 / 400) * (x % 7 / 2) * 1000,
       hashint4(n), hashint8extended(n, 0) >> (x % 8 * 8), x % 20 / 4.0, x / 7.0, (n - 9000) / 100.0, x / 10000.0, (n - 9000) * 1234567890123456789012.0123456789,
       round(x / 1000.0, n % 4), '1570-01-01'::date + n, 'é' || n, 'k' || x % 5, md5(n::text)::uuid, md5((x % 3)::text)::uuid,
       CASE x % 4 WHEN 0 THEN NULL WHEN 1 THEN '{}' ELSE ARRAY[n, NULL, -x] END
FROM generate_series(1, 17000) n, abs(hashint4(-n) / 64) x;

-- The second hour stays empty. The third and the fourth have every type.
INSERT INTO twin
SELECT '2026-01-01 02:00Z'::timestamptz + n * interval '17 s', 20000 + n, 'x', n, -n, n / 10.0,
       n % 2 = 0, n, n % 3, -n, n * 5000000000, n / 3.0, n / 7.0,
       n / 100.0, -n / 8.0, (n - 200) * 1e15 + 0.01, n % 3 - 1.5, n * 1e20, n * 1.50,
       '1500-01-01'::date + n * 400, '1582-10-01'::timestamp + n * interval '1 day 1 us', '1899-06-01Z'::timestamptz + n * interval '25 hours',
       '00:00'::time + n * interval '161.000001 s', 'z' || n, 'k' || n % 2, 'c' || n % 5, 'name' || n, int4send(n), md5(n::text)::uuid, NULL,
       ('{"n":  ' || n || ', "n": 1.0}')::json, jsonb_build_object('kind', 'k' || n % 3, 'in', jsonb_build_object('ok', n % 2 = 0), 'n', n),
       ARRAY[n % 2 = 0, NULL], ARRAY[n], ARRAY[n / 8.0], ARRAY[n * -1e25, 0.5], ARRAY[1.0, 1.00, n], ARRAY['1582-10-01'::date + n],
       ARRAY['1582-10-01Z'::timestamptz + n * interval '1 day', NULL], ARRAY['12:00:00.5'::time], ARRAY['a"b', NULL, 'NULL', '', n::text],
       ARRAY[int4send(n), ''], ARRAY[md5(n::text)::uuid, NULL], ARRAY[to_jsonb(n % 5)],
       (enum_range(NULL::mood))[n % 4], '{glad,NULL,sad}', n, ROW(n % 3, 'a b')::price, n * interval '1 mon -2 days', '10.0.0.0'::inet + n,
       '12:00+02', n::bit(9), int4range(0, n), NULL,
       n, 'ü' || n, 'L' || n, -n, ARRAY[n, n]
FROM generate_series(1, 400) n;

-- The edges of what the Parquet types hold.
INSERT INTO twin (ts, id, small, scattered, huge, r, f, n9, n18, n38, free, d, local, at, tm, label, blob, u, j, jb, floats, times, texts) VALUES
    ('2026-01-01 00:59Z', 30001, -32768, -2147483648, -9223372036854775808, 'NaN', '-0', -9999999.99, -99999999999999.9999,
     -9999999999999999999999999999.9999999999, -99999999999999999999999999999.999999999, '0001-01-01', '0001-01-01', '0001-01-01Z', '00:00',
     '', '', '00000000-0000-0000-0000-000000000000', '"\ud800"', 'null', '{NaN,-0,Infinity,-Infinity,NULL}', '{24:00}', '{}'),
    ('2026-01-01 00:59Z', 30002, 32767, 2147483647, 9223372036854775807, '-0', 'NaN', 9999999.99, 99999999999999.9999,
     9999999999999999999999999999.9999999999, 99999999999999999999999999999.999999999, '9999-12-31', '9999-12-31 23:59:59.999999',
     '9999-12-31 23:59:59.999999Z', '24:00', E'😀 ''\\\t\r\n', '\x00ff', 'ffffffff-ffff-ffff-ffff-ffffffffffff', '[]', '{"kind": 1e30}', '{}', '{NULL}', '{NULL}'),
    ('2026-01-01 02:59Z', 30003, 0, 0, 0, 'Infinity', '-Infinity', 0, 0, 0, 0.000000001, '1582-10-10', '1969-12-31 23:59:59.999999', '1582-10-10 12:00Z',
     '23:59:59.999999', repeat('long', 5000), NULL, NULL, NULL, '[1]', '{1e-45}', NULL, NULL);
INSERT INTO twin (ts, id) VALUES ('2026-01-01 02:59Z', 30004);

-- In a row with a negative id, each value but the key and the id is one that its Parquet type cannot hold.
INSERT INTO twin (ts, id, n9, n38, n50, free, d, local, at, ints, amounts, days, texts) VALUES
    ('2026-01-01 00:59Z', -1, 'NaN', 'NaN', 1e40, 'NaN', 'infinity', 'infinity', '-infinity', '{{1,2},{3,4}}', '{1,NaN}', '{infinity}', '[0:0]={"a b"}'),
    ('2026-01-01 02:59Z', -2, NULL, NULL, 'NaN', '-Infinity', '0044-03-15 BC', '294276-12-31 23:59', '0001-12-31 23:00Z BC', '[0:1]={5,6}', NULL, NULL, '{{a},{NULL}}'),
    ('2026-01-01 02:59Z', -3, NULL, NULL, NULL, 0.1234567895123, '10000-01-01', NULL, NULL, NULL, NULL, NULL, NULL),
    ('2026-01-01 03:59Z', -4, NULL, NULL, NULL, repeat('1234567890', 6)::numeric, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

-- What RowPrinter must show for a value with this text and type.
CREATE FUNCTION shown(value text, type text) RETURNS text LANGUAGE sql STABLE RETURN coalesce(CASE
    WHEN type = 'boolean' THEN value::boolean::text
    WHEN type IN ('smallint', 'integer', 'bigint', 'positive') THEN value
    WHEN type = 'real' THEN encode(float8send(value::real), 'hex')
    WHEN type = 'double precision' THEN encode(float8send(value::float8), 'hex')
    WHEN type IN ('numeric', 'numeric(50,5)') THEN CASE WHEN abs(value::numeric) < 1e29 THEN round(value::numeric, 9)::text END
    WHEN type LIKE 'numeric(%)' THEN value
    WHEN type = 'date' THEN (value::date - '1970-01-01')::text
    WHEN type LIKE 'timestamp %' THEN round(extract(epoch FROM value::timestamptz) * 1000000)::text
    WHEN type = 'time without time zone' THEN round(extract(epoch FROM value::time) * 1000000)::text
    WHEN type = 'bytea' THEN substr(value, 2)
    WHEN type = 'uuid' THEN 'x' || replace(value, '-', '')
    ELSE '''' || replace(replace(replace(replace(replace(value, '\', '\\'), '''', '\'''), E'\t', '\t'), E'\n', '\n'), E'\r', '\r') || ''''
END, 'null');

CREATE FUNCTION shown_list(value text, type text) RETURNS text LANGUAGE sql STABLE STRICT
    RETURN '[' || array_to_string(ARRAY(SELECT shown(element, type) FROM unnest(value::text[]) element), ',') || ']';

-- For each column and side column that a reader must find: its name, its field id if it is the table's, and the SQL for its values.
CREATE VIEW expected AS
SELECT attnum, part.*
FROM pg_attribute,
     format_type(atttypid, atttypmod) type,
     format('CASE WHEN num_nulls(%1$I) = 0 THEN concat(%1$I) END', attname) text,
     -- The exact text of an array has quotes around every element.
     format($$regexp_replace(%s, '(?<=[{,])(?!NULL)[^{},"]+', '"\&"', 'g')$$, text) quoted,
     LATERAL (SELECT type IN ('numeric', 'numeric(50,5)') AS rounded, type LIKE '%[]' AND type NOT IN ('numeric[]', 'mood[]') AS list,
                     attname <> 'ts' AND type ~ '^(numeric|date|timestamp)' AND type <> 'numeric[]' AS limited) kind,
     LATERAL (SELECT replace(attname, 'Label', 'Label_'), false, CASE
                         WHEN list THEN format('coalesce(CASE WHEN id > 0 THEN shown_list(%s, %L) END, ''null'')', text, left(type, -2))
                         WHEN limited AND NOT rounded THEN format('shown(CASE WHEN id > 0 THEN %s END, %L)', text, type)
                         ELSE format('shown(%s, %L)', text, type) END
              UNION ALL SELECT 'exact_' || attnum, true, format('shown(CASE WHEN id < 0 THEN %s END, ''text'')', quoted) WHERE list OR limited
              UNION ALL SELECT 'scale_' || attnum, true, format('shown(CASE WHEN id > 0 THEN scale(%I)::text END, ''integer'')', attname) WHERE rounded
     ) part (name, side, sql)
WHERE attrelid = 'twin'::regclass AND attnum > 0 AND NOT attisdropped;
