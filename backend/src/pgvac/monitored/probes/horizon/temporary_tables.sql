-- Selects the oldest table of each temporary schema. A table is given its TOAST relation's ages, if those are higher.
SELECT * FROM (
    SELECT DISTINCT ON (schema) * FROM (
        SELECT c.oid, n.nspname AS schema, c.relname AS name, age(c.xmin) AS created_xid_age,
               greatest(age(c.relfrozenxid), age(t.relfrozenxid)) AS xid_age,
               greatest(mxid_age(c.relminmxid), mxid_age(t.relminmxid)) AS multixact_age
        FROM pg_class c
        JOIN pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN pg_class t ON t.oid = c.reltoastrelid
        WHERE c.relpersistence = 't' AND c.relkind = 'r' AND c.relfrozenxid::text <> '0' AND n.nspname ~ '^pg_temp_[0-9]+$'
    ) temporary
    WHERE xid_age > %(xid_age)s OR multixact_age > %(multixact_age)s
    ORDER BY schema, xid_age DESC, multixact_age DESC
) oldest
ORDER BY xid_age DESC, multixact_age DESC
LIMIT 20
