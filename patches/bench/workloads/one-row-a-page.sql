-- Progress is reported for each page, so it weighs most where a page holds least work.
CREATE UNLOGGED TABLE t WITH (fillfactor = 10) AS
SELECT id, repeat('x', 500) AS padding FROM generate_series(1, (1e6 * :scale)::int) AS id;
CREATE INDEX ON t (id);
DELETE FROM t WHERE id % 5 = 0;
