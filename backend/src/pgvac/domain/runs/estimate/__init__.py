"""Estimates when a vacuum will end.

A vacuum has four stages: it scans the heap, vacuums the indexes, vacuums the heap and cleans up. When its dead rows
do not fit in memory, it goes through the first three stages in several cycles. The estimate for each stage is

    time left = processing seconds * pace + cost units * pace * seconds of sleep per cost unit

1. The processing seconds and the cost units are the stage's *effort*. A model computes them from the sizes of the heap
   and of each index, the pages that the visibility map lets the scan skip, the number of dead rows, how closely they
   lie together, how many of them fit in memory, and the parallel workers.
2. A page's cost depends on its *cache state*: by default it is 1 unit if the page is dirty in shared_buffers, and 22 if
   it must be read and dirtied. No view shows that, so each state is worked out, and weighed by how well it fits.
3. The *pace* corrects the model. Each sample shows how long the effort since the last one really took, awake and
   asleep. That corrects the stage that was measured, and the other stages in part. Time spent waiting for a lock or
   a buffer pin is left out, since nothing says when such a wait will end.
4. The sleep per cost unit follows from the `vacuum_cost_delay` and `vacuum_cost_limit` in force, so a change to them
   shows in the next sample. A stock server does not reveal another session's settings, and they are then learned from
   the observed sleep, which also overrules settings that it contradicts. A vacuum past the failsafe age neither
   sleeps nor vacuums indexes.
5. The *precedent* is what the table's last five runs, and the server's last twenty, lead pgvac to expect.

The range covers the cache states and the *scenarios* that are still possible. It widens when the samples fit none.

The modules are best read in this order:

    inputs        what is known before the vacuum starts: the table, its indexes and the settings
    position      how far the vacuum has come, from the counters of pg_stat_progress_vacuum
    dead_rows     where in the heap it has found dead rows
    effort        the effort of processing pages, and so of the two heap stages
    index_effort  the effort of an index pass, shared among parallel workers
    run_effort    the effort of each stage that lies behind a position, and ahead of it
    cache         the cache states, and what an effort costs in each
    evidence      the real time that each stage's effort has taken
    pace          how that time compares with the model, in each cache state
    scenarios     what the rest of the run may hold, such as more dead rows than were counted
    outlook       the time left, with its range
    forecast      the entry points: `predict` before the start, and `update_forecast` for each sample
    precedent     what ended runs teach

`rough` guesses the duration of commands that have no such model, and `accuracy` scores estimates afterwards.
Every function is pure. A `Forecast` is stored with its run, so its fields and those of its parts keep their names.
"""
