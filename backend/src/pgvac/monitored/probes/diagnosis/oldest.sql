-- A vacuum of a table also processes its TOAST relation, so a table is given the older of the two ages.
SELECT * FROM (
    SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relisshared AS shared, c.relpersistence = 't' AS temporary,
           greatest(age(c.relfrozenxid), age(t.relfrozenxid)) AS xid_age,
           greatest(mxid_age(c.relminmxid), mxid_age(t.relminmxid)) AS multixact_age,
           ((c.relpages::int8 & 4294967295) + coalesce(t.relpages::int8 & 4294967295, 0))
               * current_setting('block_size')::int AS size_bytes,
           c.relhasindex OR t.oid IS NOT NULL AS indexed,
           CASE WHEN pg_has_role(c.relowner, 'USAGE') OR (pg_has_role(d.datdba, 'USAGE') AND NOT c.relisshared) THEN true
                WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN')
                ELSE false END AS allowed
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_database d ON d.datname = current_database()
    LEFT JOIN pg_class t ON t.oid = c.reltoastrelid
    WHERE c.relkind IN ('r', 'm') AND c.relfrozenxid::text <> '0'
) relation
WHERE xid_age > %(xid_age)s OR multixact_age > %(multixact_age)s
