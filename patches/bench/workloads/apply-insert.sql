-- Transactions of 1,000 new rows.
CREATE TABLE t (id int PRIMARY KEY, value float8);
CREATE VIEW changes AS
  SELECT format('INSERT INTO t SELECT id, random() FROM generate_series(%s, %s) id', n * 1000 - 999, n * 1000)
  FROM generate_series(1, ceil(1000 * :scale)::int) n;
