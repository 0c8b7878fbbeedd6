-- This selects every column, since the later patches of the series add some.
SELECT *, oldest_xmin::text AS cutoff FROM pgvac.vacuum_runs_after(%(after)s::int8, %(limit)s::int4)
