CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES FROM (%s) TO (%s)', n, n * 1000 - 1000, n * 1000)
FROM generate_series(1, ceil(1000 * :scale)::int) AS n \gexec
INSERT INTO t SELECT generate_series(0, ceil(1000 * :scale)::int * 1000 - 1);
DELETE FROM t WHERE id % 5 = 0;
