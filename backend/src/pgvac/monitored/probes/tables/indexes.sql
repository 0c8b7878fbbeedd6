SELECT i.indrelid AS table_oid, c.oid, c.relname AS name, am.amname AS method,
       CASE WHEN c.relkind = 'i' THEN (c.relpages::int8 & 4294967295) * (SELECT current_setting('block_size')::int) END AS size_bytes,
       CASE WHEN c.relkind = 'i' THEN pg_stat_get_numscans(c.oid) END AS scans,
       i.indisvalid AS valid, i.indisunique OR i.indisexclusion AS required, c.relispartition AS attached
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid AND c.relkind IN ('i', 'I')
JOIN pg_am am ON am.oid = c.relam
