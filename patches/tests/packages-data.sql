-- The cluster of packages-inside. Its tables keep their dead rows until the patched server vacuums them.
CREATE EXTENSION vector;
CREATE EXTENSION postgis;
CREATE EXTENSION timescaledb;
CREATE EXTENSION pg_repack;
CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION plpython3u;
CREATE ROLE directory LOGIN;
CREATE FUNCTION reversed(words text) RETURNS text LANGUAGE plpython3u AS 'return words[::-1]';
SELECT setseed(0.5);

CREATE TABLE documents (
    id uuid PRIMARY KEY DEFAULT uuid_generate_v4(), n int, title text, body xml, embedding vector(3), pad char(500) DEFAULT ''
) WITH (autovacuum_enabled = false);
INSERT INTO documents (n, title, body, embedding)
SELECT n, initcap(md5(n::text)), xmlelement(name doc, n), ARRAY[random(), random(), random()] FROM generate_series(1, 12000) n;
CREATE INDEX ON documents (title);
CREATE INDEX ON documents (title COLLATE "de-x-icu");
CREATE INDEX ON documents USING hnsw (embedding vector_l2_ops);
CREATE INDEX ON documents USING ivfflat (embedding vector_ip_ops) WITH (lists = 10);
DELETE FROM documents WHERE n % 3 = 0;

CREATE TABLE places (id int PRIMARY KEY, point geometry) WITH (autovacuum_enabled = false);
INSERT INTO places SELECT n, ST_Point(random(), random()) FROM generate_series(1, 90000) n;
CREATE INDEX ON places USING gist (point);
CREATE INDEX ON places USING spgist (point);
DELETE FROM places WHERE id % 3 = 0;

CREATE TABLE readings (at timestamptz NOT NULL, n int) WITH (autovacuum_enabled = false);
SELECT create_hypertable('readings', 'at');
INSERT INTO readings SELECT timestamptz '2026-01-01' + n * interval '1 minute', n FROM generate_series(1, 60000) n;
DELETE FROM readings WHERE n % 3 = 0;

CREATE TABLE repacked (id int PRIMARY KEY);
INSERT INTO repacked SELECT generate_series(1, 20000);
DELETE FROM repacked WHERE id % 3 = 0;
