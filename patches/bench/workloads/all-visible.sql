CREATE UNLOGGED TABLE t AS SELECT generate_series(1, (30e6 * :scale)::int) AS id;
CREATE INDEX ON t (id);
VACUUM t;
