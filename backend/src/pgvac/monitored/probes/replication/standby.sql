-- Only the application's name is taken from conninfo, which the server shows with its values unquoted.
-- A receiver that has had nothing to flush since it started shows a position before the replayed one.
SELECT a.backend_start AS connected_at, r.slot_name,
       coalesce(substring(padded FROM ' application_name=(.*?) [a-z_]+='),
                substring(padded FROM ' fallback_application_name=(.*?) [a-z_]+='))::varchar AS application,
       greatest(r.flushed_lsn, pg_last_wal_replay_lsn())::text AS received,
       current_setting('hot_standby_feedback')::bool AND current_setting('wal_receiver_status_interval') <> '0' AS sends_feedback,
       extract(epoch FROM current_setting('wal_receiver_status_interval')::interval)::float8 AS feedback_interval_s,
       extract(epoch FROM nullif(current_setting('max_standby_streaming_delay'), '-1')::interval)::float8 AS max_streaming_delay_s,
       extract(epoch FROM current_setting('recovery_min_apply_delay')::interval)::float8 AS apply_delay_s,
       pg_is_in_recovery() AND pg_is_wal_replay_paused() AS replay_paused,
       pg_snapshot_xmin(pg_current_snapshot())::text::int8 AS replay_xmin
FROM pg_stat_get_wal_receiver() r, pg_stat_get_activity(r.pid) a, concat(' ', r.conninfo, ' end=') AS padded
WHERE r.pid IS NOT NULL AND a.backend_start IS NOT NULL
