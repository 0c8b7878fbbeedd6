-- Waits for a vacuum to have this many processes. Then slows it down and speeds it up, this many times or until one
-- of them has finished, and returns how long each change took to show in all of them.
CREATE FUNCTION switch_throttle(processes int, times int) RETURNS TABLE (direction text, ms float8)
LANGUAGE plpgsql AS $$
DECLARE
    leader int;
    delay float8;
    began timestamptz;
    working int;
    reached int;
BEGIN
    LOOP
        PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
        SELECT min(leader_pid), count(current_index_relid) INTO leader, working FROM pg_stat_progress_vacuum_workers;
        EXIT WHEN working = processes;
        IF leader IS NULL AND EXISTS (SELECT FROM pgvac.vacuum_runs) THEN
            RETURN;
        END IF;
    END LOOP;

    <<switching>>
    FOR i IN 1 .. 2 * times LOOP
        direction := CASE i % 2 WHEN 1 THEN 'slower' ELSE 'faster' END;
        delay := CASE direction WHEN 'slower' THEN 100 ELSE 0 END;
        began := clock_timestamp();
        PERFORM pgvac.set_vacuum_cost(leader, delay, 1);
        LOOP
            PERFORM pg_stat_clear_snapshot();
            SELECT count(*), count(*) FILTER (WHERE cost_delay = delay) INTO working, reached
            FROM pg_stat_progress_vacuum_workers;
            EXIT switching WHEN working < processes;
            EXIT WHEN reached = processes;
            PERFORM pg_sleep(0.001);
        END LOOP;
        ms := extract(epoch FROM clock_timestamp() - began) * 1000;
        RETURN NEXT;

        -- The next change is to come at any point of a nap.
        IF direction = 'slower' THEN
            PERFORM pg_sleep(0.05 + random() * 0.4);
        END IF;
    END LOOP;

    PERFORM pgvac.set_vacuum_cost(leader, 0, NULL);
END
$$;
