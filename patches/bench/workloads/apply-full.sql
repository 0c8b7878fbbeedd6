-- The same on 20,000 rows without a key, so that the subscriber scans the table for each.
CREATE TABLE t (id int, value float8);
ALTER TABLE t REPLICA IDENTITY FULL;
INSERT INTO t SELECT id, random() FROM generate_series(1, 1000 * ceil(20 * :scale)::int) id;
VACUUM (FREEZE, ANALYZE) t;
CREATE VIEW changes AS
  SELECT format('UPDATE t SET value = random() WHERE id BETWEEN %s AND %s', n * 1000 - 999, n * 1000)
  FROM generate_series(1, ceil(20 * :scale)::int) n;
