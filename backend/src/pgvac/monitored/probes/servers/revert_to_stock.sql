-- Temporary tables are left out, since they are dropped when the server stops.
SELECT textsend(n.nspname::text) AS schema, textsend(c.relname::text) AS name, c.relkind = 'm' AS materialized
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relpersistence <> 't'
  AND EXISTS (SELECT FROM unnest(c.reloptions) o WHERE split_part(o, '=', 1) = %(option)s)
ORDER BY 1, 2
