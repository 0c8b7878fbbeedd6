-- A vacuum of a table also processes its TOAST relation, so a table is given the older of the two ages.
WITH relations AS (
    SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relisshared AS shared, c.relpersistence = 't' AS temporary,
           greatest(age(c.relfrozenxid), age(t.relfrozenxid)) AS xid_age,
           greatest(mxid_age(c.relminmxid), mxid_age(t.relminmxid)) AS multixact_age,
           ((c.relpages::int8 & 4294967295) + coalesce(t.relpages::int8 & 4294967295, 0))
               * current_setting('block_size')::int AS size_bytes,
           c.relhasindex OR t.oid IS NOT NULL AS indexed, t.oid AS toast_oid,
           CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN false
                WHEN pg_has_role(c.relowner, 'USAGE') OR (pg_has_role(d.datdba, 'USAGE') AND NOT c.relisshared) THEN true
                WHEN current_setting('server_version_num')::int >= 170000 THEN coalesce(has_table_privilege(c.oid, 'MAINTAIN'), false)
                ELSE false END AS allowed
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_database d ON d.datname = current_database()
    LEFT JOIN pg_class t ON t.oid = c.reltoastrelid
    WHERE c.relkind IN ('r', 'm') AND c.relfrozenxid::text <> '0'
), outdated AS (
    -- Autovacuum updates a database's ages only when a worker has been through all its tables.
    SELECT age(datfrozenxid) AS xid_age, mxid_age(datminmxid) AS multixact_age
    FROM pg_database
    WHERE datname = current_database()
      AND (age(datfrozenxid) > (SELECT greatest(max(xid_age), %(xid_age)s) FROM relations)
           OR mxid_age(datminmxid) > (SELECT greatest(max(multixact_age), %(multixact_age)s) FROM relations))
)
-- A VACUUM updates them too, even if it skips its table for lack of a privilege. pg_am has a single page.
SELECT r.oid, schema, name, shared, temporary, size_bytes, indexed, toast_oid,
       greatest(r.xid_age, o.xid_age) AS xid_age, greatest(r.multixact_age, o.multixact_age) AS multixact_age,
       allowed OR o.xid_age IS NOT NULL AS allowed, o.xid_age IS NOT NULL AS updates_database
FROM relations r
LEFT JOIN outdated o ON r.oid = 'pg_am'::regclass
WHERE NOT temporary AND (r.xid_age > %(xid_age)s OR r.multixact_age > %(multixact_age)s OR o.xid_age IS NOT NULL)
