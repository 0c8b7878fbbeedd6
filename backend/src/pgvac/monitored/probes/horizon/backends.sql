-- Selects the 30 oldest backends of each database, every vacuum, and the backends with the given pids.
WITH progress AS (
    SELECT pid, 'vacuum' AS command, relid, phase FROM pg_stat_progress_vacuum
    UNION ALL
    SELECT pid, 'analyze', relid, phase FROM pg_stat_progress_analyze
    UNION ALL
    SELECT pid, 'rewrite', relid, phase FROM pg_stat_progress_cluster
), ranked AS (
    SELECT a.*, row_number() OVER (
               PARTITION BY datid ORDER BY greatest(age(backend_xid), age(backend_xmin)) DESC NULLS LAST, backend_xid IS NULL, xact_start
           ) AS age_rank
    FROM pg_stat_get_activity(NULL) a
    WHERE pid <> pg_backend_pid()
      AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL OR backend_type = 'autovacuum worker'
           OR wait_event_type = 'Lock' OR pid = ANY (%(pids)s::int[]))
)
SELECT a.pid, a.leader_pid, a.datid AS database_oid, d.datname::varchar AS database,
       CASE WHEN a.usesysid IS NOT NULL THEN pg_get_userbyid(a.usesysid)::varchar END AS role,
       coalesce(a.application_name, '') AS application, a.backend_type AS type, a.state,
       a.backend_start AS started_at, a.xact_start AS transaction_at, a.query_start AS query_at,
       CASE WHEN a.backend_type IS NOT NULL THEN substr(textsend(a.query), 1, 1000) END AS query,
       a.backend_xid::text::int8 AS xid, a.backend_xmin::text::int8 AS xmin,
       p.command, p.relid, p.phase
FROM ranked a
LEFT JOIN progress p USING (pid)
LEFT JOIN pg_database d ON d.oid = a.datid
WHERE a.age_rank <= 30 OR a.backend_type = 'autovacuum worker' OR p.pid IS NOT NULL OR a.pid = ANY (%(pids)s::int[])
   OR (a.wait_event_type = 'Lock' AND lower(a.query COLLATE "C") LIKE '%%vacuum%%')
