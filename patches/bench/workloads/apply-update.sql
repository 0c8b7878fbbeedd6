-- Transactions that each update 1,000 rows of their own.
CREATE TABLE t (id int PRIMARY KEY, value float8);
INSERT INTO t SELECT id, random() FROM generate_series(1, 1000 * ceil(1000 * :scale)::int) id;
VACUUM (FREEZE, ANALYZE) t;
CREATE VIEW changes AS
  SELECT format('UPDATE t SET value = random() WHERE id BETWEEN %s AND %s', n * 1000 - 999, n * 1000)
  FROM generate_series(1, ceil(1000 * :scale)::int) n;
