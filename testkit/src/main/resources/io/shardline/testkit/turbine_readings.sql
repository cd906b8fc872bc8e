-- Logistics workload: random keys, coordinates, an array and an address. Synthetic and repeatable.
-- Nothing was tuned on it.

CREATE TABLE parcel_scans (
    scanned_at timestamptz   NOT NULL,
    parcel     uuid          NOT NULL,
    depot      smallint      NOT NULL,
    courier    varchar(20)   NOT NULL,
    weight_kg  numeric(7, 3) NOT NULL,
    latitude   float8        NOT NULL,
    longitude  float8        NOT NULL,
    damaged    boolean       NOT NULL,
    labels     text[],
    scanner    inet          NOT NULL
) PARTITION BY RANGE (scanned_at);

-- A value in [0, 1) that depends only on its arguments.
CREATE OR REPLACE FUNCTION unit(n bigint, salt bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (hashint8extended(n, salt) & 4294967295)::float8 / 4294967296;

CREATE FUNCTION parcel_scans_rows(start timestamptz, hours integer, per_hour bigint)
RETURNS SETOF parcel_scans LANGUAGE sql STABLE AS $$
SELECT start + (n * 3600000 / per_hour) * interval '1 millisecond',
       md5(parcel::text)::uuid,
       depot::smallint,
       ('courier-' || depot * 20 + floor(unit(n, 3) * 20))::varchar(20),
       (0.05 + 30 * power(unit(parcel, 4), 4))::numeric(7, 3),
       round((40 + depot * 0.1 + unit(n, 5) * 0.05)::numeric, 5)::float8,
       round((-3 + depot * 0.2 + unit(n, 6) * 0.05)::numeric, 5)::float8,
       unit(n, 7) < 0.002,
       CASE WHEN unit(parcel, 8) < 0.3 THEN (ARRAY['fragile', 'express', 'signed'])[1 : 1 + floor(unit(parcel, 9) * 3)::integer] END,
       '10.0.0.0'::inet + (depot * 256 + floor(unit(n, 10) * 12))::bigint
FROM generate_series(0, hours * per_hour - 1) AS n,
     LATERAL (SELECT n / 5 + floor(unit(n, 1) * 20000)::bigint AS parcel,
                     floor(power(unit(n, 2), 2) * 120)::integer AS depot) AS picked
$$;
