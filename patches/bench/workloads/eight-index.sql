SELECT setseed(0);
CREATE TABLE t WITH (fillfactor = 90) AS
SELECT id::bigint,
       random(1, 1000000) AS a, random(1, 1000000) AS b, random(1, 1000000) AS c,
       random(1, 1000000) AS d, random(1, 1000000) AS e,
       left(md5(id::text), 12) AS label,
       timestamptz '2025-01-01 00:00+00' + id * interval '1 second' AS created_at,
       repeat('x', 50) AS padding
FROM generate_series(1, (5e6 * :scale)::int) AS id;
ALTER TABLE t ADD PRIMARY KEY (id);
SELECT format('CREATE INDEX ON t (%I)', name) FROM unnest('{a,b,c,d,e,label,created_at}'::text[]) AS name \gexec
DELETE FROM t WHERE id % 5 IN (1, 2);
