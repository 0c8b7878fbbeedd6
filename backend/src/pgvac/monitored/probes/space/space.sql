-- This lists the table, its TOAST table and its indexes. The size is null for one that has just been dropped.
SELECT c.oid, c.relname AS name, c.relkind, am.amname AS method, c.reltuples::float8 AS rows, c.reloptions AS options,
       pg_relation_size(c.oid) AS size_bytes,
       i.indisunique AS "unique", string_to_array(i.indkey::text, ' ')::int[] AS keys, i.indisvalid AS valid,
       i.indpred IS NOT NULL AS partial, i.indisexclusion AS exclusion
FROM pg_class c
JOIN pg_am am ON am.oid = c.relam
LEFT JOIN pg_index i ON i.indexrelid = c.oid
WHERE c.oid = ANY (ARRAY(
    SELECT unnest(ARRAY[oid, reltoastrelid]) FROM pg_class WHERE oid = %(oid)s::int8::oid
    UNION ALL
    SELECT indexrelid FROM pg_index WHERE indrelid = %(oid)s::int8::oid
))
ORDER BY c.oid
