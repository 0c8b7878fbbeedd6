CREATE UNLOGGED TABLE t AS SELECT generate_series(1, (30e6 * :scale)::int) AS id;
DELETE FROM t WHERE id % 5 = 0;
