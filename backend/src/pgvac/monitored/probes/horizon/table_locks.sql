-- Selects the locks that conflict with a vacuum's, and every lock on the given tables, oldest and strongest first.
-- A prepared transaction has no pid. Its lock on its own XID, under the same virtual transaction, gives its name.
WITH locks AS MATERIALIZED (
    SELECT locktype, pid, virtualtransaction, transactionid, database, relation, mode, granted
    FROM pg_locks
    WHERE (locktype = 'relation' AND (mode = ANY (%(modes)s::text[]) OR relation = ANY (%(oids)s::int8[]::oid[])))
       OR (locktype = 'transactionid' AND pid IS NULL)
), held AS (
    SELECT pid, virtualtransaction, database, mode, granted, array_agg(relation::int8) AS relation_oids
    FROM locks
    WHERE locktype = 'relation'
    GROUP BY pid, virtualtransaction, database, mode, granted
), prepared AS (
    SELECT l.virtualtransaction, p.gid, p.owner, p.prepared
    FROM locks l
    JOIN pg_prepared_xacts p ON p.transaction = l.transactionid
)
SELECT h.pid, p.gid::varchar AS prepared,
       CASE WHEN h.pid IS NULL THEN p.owner ELSE pg_get_userbyid(a.usesysid) END::varchar AS role,
       a.application_name AS application, a.state,
       a.backend_start AS started_at, a.xact_start AS transaction_at, a.query_start AS query_at,
       coalesce(p.prepared, a.state_change) AS since,
       coalesce(h.pid IN (SELECT pid FROM pg_stat_progress_vacuum UNION ALL SELECT pid FROM pg_stat_progress_analyze
                          UNION ALL SELECT pid FROM pg_stat_progress_cluster), false) AS vacuuming,
       h.mode, h.granted, h.database::int8 AS database_oid, h.relation_oids
FROM held h
LEFT JOIN prepared p ON h.pid IS NULL AND p.virtualtransaction = h.virtualtransaction
LEFT JOIN LATERAL pg_stat_get_activity(h.pid) a ON h.pid IS NOT NULL
-- Autovacuum workers have no role. A parallel worker's leader holds the same locks.
WHERE p.gid IS NOT NULL OR (a.usesysid IS NOT NULL AND a.backend_type IS DISTINCT FROM 'autovacuum worker' AND a.leader_pid IS NULL)
ORDER BY NOT h.granted, since, array_position(%(modes)s::text[], h.mode) DESC NULLS LAST
LIMIT %(limit)s
