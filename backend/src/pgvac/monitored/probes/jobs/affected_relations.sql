-- domain/tables/affected_tables.py applies the same rule to the tables in the store.
WITH RECURSIVE family (oid) AS (
    SELECT %(oid)s::int8::oid
    UNION
    SELECT i.inhrelid
    FROM family
    JOIN pg_inherits i ON i.inhparent = family.oid
    JOIN pg_class child ON child.oid = i.inhrelid
    WHERE %(descend)s AND (child.relispartition OR current_setting('server_version_num')::int >= 180000)
       OR %(oid)s::int8::oid IN ({hypertables})
)
SELECT c.oid, current_database() AS database, n.nspname || '.' || c.relname AS name, tn.nspname || '.' || t.relname AS toast,
       t.oid AS toast_oid,
       age(nullif(c.relfrozenxid, '0')) AS xid_age, age(nullif(t.relfrozenxid, '0')) AS toast_xid_age,
       pg_relation_filenode(c.oid) AS filenode, clock_timestamp() AS read_at,
       pg_stat_get_last_analyze_time(c.oid) AS analyzed_at,
       pg_stat_get_last_vacuum_time(c.oid) AS vacuumed_at, pg_stat_get_last_vacuum_time(t.oid) AS toast_vacuumed_at
FROM family
JOIN pg_class c USING (oid)
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_class t ON t.oid = c.reltoastrelid
LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace
WHERE c.relkind IN ('r', 'm', 't') AND c.relpersistence <> 't'
ORDER BY c.oid
