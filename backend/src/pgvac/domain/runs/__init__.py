"""A run is one vacuum or ANALYZE of one relation. `runs.Run` is the central type.

pgvac learns of a run from five sources, and `merging` joins what they report into one run:

    samples of the progress views          progress, lanes, waits, sampling
    the patched server's history buffer    history_buffer, records, recorded_runs
    the VERBOSE output of pgvac's job      unsampled_runs
    the server log                         logged_runs, unsampled_runs
    a table's vacuum counters              unsampled_runs

The other modules derive something from runs or plan one: `estimate` (when it will end), `stages` (how far each stage
is), `stalls` (whether it has stopped), `slowness` (where its time went), `timeline`, `index_passes`,
`worker_plan` and `parallel_gain`.
"""
