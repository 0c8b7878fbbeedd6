SELECT c.oid, textsend(n.nspname::text) AS schema, textsend(c.relname::text) AS name,
       c.reloptions AS options, toast.reloptions AS toast_options, toast.oid AS toast_oid
FROM pg_inherits i
JOIN pg_class c ON c.oid = i.inhrelid AND c.relkind = 'r'
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
WHERE i.inhparent = %(oid)s::int8::oid AND i.inhparent IN ({hypertables})
ORDER BY c.oid
