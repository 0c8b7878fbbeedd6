SELECT d.oid, pg_postmaster_start_time() AS server_started_at, pg_is_in_recovery() AS standby,
       statement_timestamp() AS at,
       (SELECT setting::int FROM pg_settings WHERE name = 'deadlock_timeout') AS deadlock_timeout_ms,
       current_setting('max_parallel_maintenance_workers')::int AS max_workers,
       current_user::varchar AS role,
       textsend(n.nspname::text) AS schema, textsend(c.relname::text) AS name, c.relkind,
       c.reloptions AS options, toast.reloptions AS toast_options, toast.oid AS toast_oid,
       pg_has_role(c.relowner, 'USAGE') AS owned, has_schema_privilege(n.oid, 'USAGE') AS may_use_schema,
       CASE WHEN pg_has_role(c.relowner, 'USAGE') OR (pg_has_role(d.datdba, 'USAGE') AND NOT c.relisshared) THEN true
            WHEN current_setting('server_version_num')::int >= 170000 THEN has_table_privilege(c.oid, 'MAINTAIN')
            ELSE false END AS may_vacuum,
       (SELECT count(*) FROM pg_index WHERE indrelid = c.oid AND indisready) AS indexes
FROM pg_database d
LEFT JOIN pg_class c ON c.oid = %(oid)s::int8::oid AND c.relkind IN ('r', 'm', 'p', 't')
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
WHERE d.datname = current_database()
