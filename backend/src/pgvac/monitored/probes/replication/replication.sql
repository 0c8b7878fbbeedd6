-- Rows travel as JSON, since their columns vary by version.
SELECT statement_timestamp() AS at,
       CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END::text AS wal_lsn,
       current_setting('pgvac.max_apply_workers', true) AS max_apply_workers,
       pg_is_in_recovery() AS in_recovery,
       CASE WHEN pg_is_in_recovery() THEN EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE backend_type = 'walreceiver') END AS has_receiver,
       extract(epoch FROM current_setting('wal_retrieve_retry_interval')::interval)::float8 AS retry_interval_s,
       (SELECT json_agg(json_build_object(
                   'pid', w.pid, 'application', coalesce(a.application_name, ''), 'logical', a.datid IS NOT NULL,
                   'started_at', a.backend_start, 'sent', w.sent_lsn, 'flushed', w.flush_lsn))
        FROM pg_stat_get_wal_senders() w, pg_stat_get_activity(w.pid) a
        WHERE w.state IS DISTINCT FROM 'backup') AS senders,
       CASE WHEN pg_is_in_recovery() THEN nullif(current_setting('primary_slot_name'), '') END AS primary_slot_name,
       has_function_privilege('pg_show_replication_origin_status()', 'EXECUTE') AS may_read_origins,
       (SELECT json_agg(slot ORDER BY slot_name)
        FROM ({slots} ORDER BY restart_lsn NULLS FIRST LIMIT 200) slots) AS slots,
       (SELECT json_agg(json_build_object(
                   'oid', s.oid::int8,
                   'name', s.subname,
                   'database_oid', s.subdbid::int8,
                   'database', coalesce((SELECT datname FROM pg_database WHERE oid = s.subdbid), ''),
                   'enabled', s.subenabled,
                   'slot_name', s.subslotname)
               ORDER BY s.subname, s.oid)
        FROM (SELECT oid, subname, subdbid, subenabled, subslotname FROM pg_subscription ORDER BY oid LIMIT 200) s
       ) AS subscriptions,
       (SELECT json_agg(to_jsonb(w) || jsonb_build_object(
                   'state', a.state, 'started_at', a.backend_start, 'wait_event_type', a.wait_event_type, 'wait_event', a.wait_event))
        FROM pg_stat_get_subscription(NULL) w, pg_stat_get_activity(w.pid) a) AS processes
