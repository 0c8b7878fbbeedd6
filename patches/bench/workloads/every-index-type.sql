SELECT setseed(0);
CREATE EXTENSION bloom;
CREATE TABLE t (id int, place point, tags int[]);
-- Made before the rows, so that the vacuum has ranges to summarize.
CREATE INDEX ON t USING brin (id);
INSERT INTO t
SELECT id, point(random(), random()), ARRAY[id % 10, random(1, 50000)]
FROM generate_series(1, (5e6 * :scale)::int) AS id;
CREATE INDEX ON t USING btree (id);
CREATE INDEX ON t USING hash (id);
CREATE INDEX ON t USING gist (place);
CREATE INDEX ON t USING spgist (place);
CREATE INDEX ON t USING gin (tags);
CREATE INDEX ON t USING bloom (id);
DELETE FROM t WHERE id % 5 IN (1, 2);
