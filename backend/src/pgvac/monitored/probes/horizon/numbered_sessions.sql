SELECT a.pid, number,
       CASE WHEN current_setting('server_version_num')::int >= 160000 THEN number ELSE l.backend_id END AS backend_id,
       d.datname IS NOT DISTINCT FROM current_database() AND a.usesysid IS NOT NULL AND a.leader_pid IS NULL
           AND a.pid <> pg_backend_pid() AS in_database,
       a.backend_start AS started_at
FROM pg_stat_get_backend_idset() AS number
JOIN pg_stat_get_activity(NULL) a ON a.pid = pg_stat_get_backend_pid(number)
LEFT JOIN pg_database d ON d.oid = a.datid
LEFT JOIN (
    SELECT pid, split_part(virtualxid, '/', 1)::int AS backend_id
    FROM pg_locks
    WHERE locktype = 'virtualxid' AND virtualxid = virtualtransaction AND current_setting('server_version_num')::int < 160000
) l ON l.pid = a.pid
