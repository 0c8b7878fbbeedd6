-- Transactions that all update the same 100 rows.
CREATE TABLE t (id int PRIMARY KEY, value float8) WITH (fillfactor = 10);
INSERT INTO t SELECT id, random() FROM generate_series(1, 100) id;
CREATE VIEW changes AS SELECT 'UPDATE t SET value = random()' FROM generate_series(1, ceil(3000 * :scale)::int);
