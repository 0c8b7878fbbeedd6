-- This table only gets inserts, so only the insert threshold starts an autovacuum on it.
CREATE TABLE events (at timestamptz NOT NULL DEFAULT clock_timestamp(), device int NOT NULL, reading float8 NOT NULL);
CREATE INDEX events_at_brin ON events USING brin (at);
CREATE INDEX events_device_idx ON events (device);
INSERT INTO events (device, reading) SELECT n % 500, random() FROM generate_series(1, 100000) n;
