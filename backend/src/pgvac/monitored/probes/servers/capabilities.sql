-- pgvac.features comes from pg_settings, since current_setting() would also return a placeholder that was left in a
-- stock server's configuration.
SELECT current_setting('server_version') AS version,
       current_setting('server_version_num')::int AS version_num,
       (SELECT setting FROM pg_settings WHERE name = 'pgvac.features') AS features,
       pg_postmaster_start_time() AS started_at,
       current_user::varchar AS role,
       current_database()::varchar AS database,
       EXISTS (SELECT FROM pg_extension WHERE extname = 'pgvac') AS has_extension,
       pg_is_in_recovery() AS standby,
       pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all_activity,
       current_setting('track_activities')::bool AS tracks_activities,
       coalesce(current_setting('track_cost_delay_timing', true)::bool, false) AS tracks_delay,
       current_setting('autovacuum')::bool AS autovacuum,
       current_setting('autovacuum_max_workers')::int AS autovacuum_max_workers,
       (extract(epoch FROM current_setting('deadlock_timeout')::interval) * 1000)::int AS deadlock_timeout_ms
