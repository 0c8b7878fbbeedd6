-- Transactions that each update one row of their own.
CREATE TABLE t (id int PRIMARY KEY, value float8);
INSERT INTO t SELECT id, random() FROM generate_series(1, ceil(200000 * :scale)::int) id;
VACUUM (FREEZE, ANALYZE) t;
CREATE VIEW changes AS SELECT format('UPDATE t SET value = random() WHERE id = %s', id) FROM t ORDER BY id;
