-- Each call of pg_blocking_pids() briefly locks the whole lock manager, so only the 100 longest waits get one.
-- Waits for tables come first.
SELECT pid, mode, database, relation, waitstart AS since,
       CASE WHEN row_number() OVER (ORDER BY locktype <> 'relation', waitstart) <= 100 THEN pg_blocking_pids(pid) END AS blockers
FROM pg_locks
WHERE NOT granted AND pid IS NOT NULL
ORDER BY locktype <> 'relation', waitstart
