-- Queries whose answers no swap and no vacuum may change. They go through the indexes and the JIT compiler.
SET enable_seqscan = off;
SET jit = on;
SET jit_above_cost = 0;
SET jit_inline_above_cost = 0;
SET ivfflat.probes = 10;
SET hnsw.ef_search = 1000;
SELECT pg_jit_available(), uuid_extract_version(uuid_generate_v4());
SELECT id, xpath('/doc/text()', body), reversed(title) FROM documents ORDER BY title;
SELECT n FROM documents ORDER BY title COLLATE "de-x-icu";
SELECT n FROM documents ORDER BY embedding <-> '[0.5,0.5,0.5]' LIMIT 10;
SELECT n FROM documents ORDER BY embedding <#> '[0.5,0.5,0.5]' LIMIT 100;
SELECT count(*), sum(id) FROM places WHERE point && ST_MakeEnvelope(0.2, 0.2, 0.7, 0.7);
SELECT id FROM places ORDER BY point <-> ST_Point(0.5, 0.5) LIMIT 100;
SELECT time_bucket('1 day', at), sum(n) FROM readings WHERE at > '2026-01-03' GROUP BY 1 ORDER BY 1;
SELECT count(*), sum(id) FROM repacked WHERE id > 0;
