-- Rows travel as JSON, since their columns vary by version. Names that any database may have made come as bytes.
SELECT statement_timestamp() AS at,
       CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END::text AS wal_lsn,
       current_setting('pgvac.max_apply_workers', true) AS max_apply_workers,
       CASE WHEN pg_is_in_recovery() THEN nullif(current_setting('primary_slot_name'), '') END AS primary_slot_name,
       has_function_privilege('pg_show_replication_origin_status()', 'EXECUTE') AS sees_origins,
       (SELECT json_agg(to_jsonb(s) - 'database' - 'plugin' || jsonb_build_object(
                   'database', textsend(s.database::text),
                   'xmin_age', age(s.xmin),
                   'catalog_xmin_age', age(s.catalog_xmin),
                   'consumer', (SELECT application_name FROM pg_stat_get_activity(s.active_pid) WHERE s.active),
                   'lag_s', (SELECT extract(epoch FROM flush_lag) FROM pg_stat_get_wal_senders() WHERE pid = s.active_pid))
               ORDER BY slot_name)
        FROM (SELECT * FROM pg_replication_slots ORDER BY restart_lsn NULLS FIRST LIMIT 200) s) AS slots,
       (SELECT json_agg(json_build_object(
                   'oid', s.oid::int8,
                   'name', textsend(s.subname::text),
                   'database_oid', s.subdbid::int8,
                   'database', (SELECT textsend(datname::text) FROM pg_database WHERE oid = s.subdbid),
                   'enabled', s.subenabled,
                   'slot_name', s.subslotname)
               ORDER BY s.subname, s.oid)
        FROM (SELECT oid, subname, subdbid, subenabled, subslotname FROM pg_subscription ORDER BY oid LIMIT 200) s
       ) AS subscriptions,
       (SELECT json_agg(to_jsonb(w) || jsonb_build_object(
                   'state', a.state, 'wait_event_type', a.wait_event_type, 'wait_event', a.wait_event))
        FROM pg_stat_get_subscription(NULL) w, pg_stat_get_activity(w.pid) a) AS processes
