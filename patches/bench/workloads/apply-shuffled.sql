-- Like "full", but the rows are changed in no order, so that every scan is a long one.
CREATE TABLE t (id int, value float8);
ALTER TABLE t REPLICA IDENTITY FULL;
INSERT INTO t SELECT id, random() FROM generate_series(1, 1000 * ceil(20 * :scale)::int) id;
VACUUM (FREEZE, ANALYZE) t;
CREATE VIEW changes AS
  SELECT 'BEGIN;' || string_agg(format('UPDATE t SET value = random() WHERE ctid = %L;', ctid), '' ORDER BY hashint4(id))
         || 'COMMIT'
  FROM t GROUP BY id % ceil(20 * :scale)::int;
