-- Prints the seconds that the next vacuum spends scanning, on indexes and vacuuming the heap. Stock PostgreSQL keeps
-- no record of that, so both servers are sampled. It ends when the vacuuming session has gone.
CREATE FUNCTION pg_temp.sample(OUT scan float8, OUT indexes float8, OUT heap float8) LANGUAGE plpgsql AS $$
DECLARE
  previous timestamptz := clock_timestamp();
  step float8;
  seen bool := false;
  now_in text;
BEGIN
  scan := 0; indexes := 0; heap := 0;
  LOOP
    PERFORM pg_sleep(0.02), pg_stat_clear_snapshot();
    SELECT phase INTO now_in FROM pg_stat_progress_vacuum;
    step := extract(epoch FROM clock_timestamp() - previous);
    previous := clock_timestamp();
    CASE now_in
      WHEN 'scanning heap' THEN scan := scan + step;
      WHEN 'vacuuming indexes', 'cleaning up indexes' THEN indexes := indexes + step;
      WHEN 'vacuuming heap' THEN heap := heap + step;
      ELSE NULL;
    END CASE;
    EXIT WHEN now_in IS NULL AND seen AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = 'copy');
    seen := seen OR now_in IS NOT NULL;
  END LOOP;
END $$;
\echo ready
SELECT * FROM pg_temp.sample();
