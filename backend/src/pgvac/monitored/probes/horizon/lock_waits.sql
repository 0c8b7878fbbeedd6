-- pg_blocking_pids() stops the whole lock manager for a moment, so it is asked about the longest waits alone,
-- those for tables first.
SELECT pid, mode, database, relation, waitstart AS since,
       CASE WHEN row_number() OVER (ORDER BY locktype <> 'relation', waitstart) <= 100 THEN pg_blocking_pids(pid) END AS blockers
FROM pg_locks
WHERE NOT granted AND pid IS NOT NULL
ORDER BY locktype <> 'relation', waitstart
