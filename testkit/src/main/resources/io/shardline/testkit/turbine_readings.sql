-- Telemetry workload: many sensors that drift, sparse alarms, an interval and a hash. Synthetic and repeatable.
-- Nothing was tuned on it.

CREATE TABLE turbine_readings (
    read_at      timestamptz   NOT NULL,
    turbine      integer       NOT NULL,
    farm         text          NOT NULL,
    serviced_on  date          NOT NULL,
    wind_ms      real          NOT NULL,
    direction    smallint      NOT NULL,
    rotor_rpm    real          NOT NULL,
    power_kw     float8        NOT NULL,
    gearbox_c    real,
    bearing_c    real,
    oil_bar      real,
    vibration_mm real,
    energy_kwh   numeric(14, 2) NOT NULL,
    running      boolean       NOT NULL,
    uptime       interval      NOT NULL,
    firmware     bytea         NOT NULL,
    alarm        text
) PARTITION BY RANGE (read_at);

-- A value in [0, 1) that depends only on its arguments.
CREATE OR REPLACE FUNCTION unit(n bigint, salt bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (hashint8extended(n, salt) & 4294967295)::float8 / 4294967296;

CREATE FUNCTION turbine_readings_rows(start timestamptz, hours integer, per_hour bigint)
RETURNS SETOF turbine_readings LANGUAGE sql STABLE AS $$
SELECT start + second * interval '1 second',
       turbine,
       'farm-' || turbine / 25,
       date '2025-12-01' - turbine % 170,
       round(wind * 10)::real / 10,
       (180 + 170 * sin(second / 9000.0 + turbine / 25) + 8 * unit(n, 2))::smallint,
       round(least(wind * 1.3, 15) * 100)::real / 100,
       round(least(wind ^ 3 * 1.7, 3000) * 10) / 10,
       CASE WHEN turbine % 40 <> 0 THEN round(400 + wind * 25 + unit(n, 3) * 8)::real / 10 END,
       CASE WHEN turbine % 40 <> 0 THEN round(300 + wind * 15 + unit(n, 4) * 5)::real / 10 END,
       CASE WHEN turbine % 3 = 0 THEN round(200 + unit(n, 5) * 30)::real / 100 END,
       CASE WHEN unit(n, 6) < 0.1 THEN (unit(n, 7) * wind / 10)::real END,
       (turbine * 91000 + second * (0.2 + turbine % 7 * 0.03))::numeric(14, 2),
       wind > 3,
       (turbine % 90 * 24 + second / 3600) * interval '1 hour',
       decode(md5((turbine % 6)::text), 'hex'),
       CASE WHEN unit(n, 8) < 0.001 THEN (ARRAY['yaw error', 'pitch fault', 'grid loss', 'overheated'])[1 + floor(unit(n, 9) * 4)::integer] END
FROM generate_series(0, hours * per_hour - 1) AS n,
     LATERAL (SELECT (n % 400)::integer AS turbine, n * 3600 / per_hour AS second) AS reading,
     LATERAL (SELECT 8 + 6 * sin(second / 5000.0 + turbine / 25) + unit(n, 1) AS wind) AS weather
$$;
