SELECT seq, run_id, worker, pid, phase, index_relid, started_at, ended_at, blks_done, blks_total, delay_time
FROM pgvac.vacuum_spans_after(%(after)s::int8, %(limit)s::int4)
