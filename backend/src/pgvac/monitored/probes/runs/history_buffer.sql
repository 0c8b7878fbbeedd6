SELECT statement_timestamp() AS at, epoch, last_seq, last_span_seq, max_runs FROM pgvac.vacuum_history
