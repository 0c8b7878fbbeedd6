-- This query locks no table. ANALYZE passes over pg_statistic, other sessions' temporary tables, and a partitioned
-- table without partitions.
SELECT c.oid, textsend(n.nspname::text) AS schema, textsend(c.relname::text) AS name,
       c.oid < 16384 AS system, c.relkind = 'p' AS partitioned,
       CASE WHEN c.relispartition THEN (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) END AS parent_oid,
       c.oid IN ({hypertables}) AS hypertable,
       has_schema_privilege(n.oid, 'USAGE') AND
           CASE WHEN pg_has_role(c.relowner, 'USAGE') OR (d.owned AND NOT c.relisshared) THEN true
                WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN')
                ELSE false END AS permitted,
       has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS statistics_visible,
       c.oid IN (SELECT stxrelid FROM pg_statistic_ext WHERE {only_extended}) AS has_extended_statistics,
       CASE WHEN c.reltuples >= 0 AND c.relkind <> 'p'
            THEN (c.relpages::int8 & 4294967295) * current_setting('block_size')::int END AS size_bytes,
       {stored_entries} AS stored_entries
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN (SELECT pg_has_role(datdba, 'USAGE') AS owned FROM pg_database WHERE datname = current_database()) d
WHERE (c.relkind IN ('r', 'm') OR c.relkind = 'p' AND c.relhassubclass)
  AND c.relpersistence <> 't' AND c.oid <> 'pg_statistic'::regclass AND {only_table}
