WITH RECURSIVE family (root, oid) AS (
    SELECT root, root FROM unnest(%(oids)s::int8[]::oid[]) root
    UNION
    SELECT root, i.inhrelid FROM family JOIN pg_inherits i ON i.inhparent = family.oid
)
SELECT root, c.oid, n.nspname AS schema, c.relname AS name
FROM family
JOIN pg_class c USING (oid)
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'm', 'p', 't') AND (c.relpersistence <> 't' OR c.oid = root)
