from dataclasses import replace

import pytest

from pgvac.domain.runs.history_buffer import Gap
from pgvac.domain.runs.merging import NO_TABLE
from pgvac.domain.runs.unsampled_runs import MAX_COUNTED_RUNS, log_key, run_from_log
from pgvac.domain.tables.tables import TableKey
from tests.domain.runs.builders import counted, log_entry, logged_run, vacuumed
from tests.support.values import at


def test_a_log_key_ignores_what_differs_between_log_formats():
    entry = log_entry(10.25, 4, tuples_removed=1)
    assert log_key("s", replace(entry, ended_at=at(10), pid=None, resolution_s=1)) == log_key("s", entry)
    others = log_entry(11, 4, tuples_removed=1), log_entry(10.25, 4, tuples_removed=2)
    assert len({log_key("s", entry), log_key("other", entry), *(log_key("s", other) for other in others)}) == 4


def test_a_logged_run_is_as_exact_as_its_entry():
    exact, coarse, cancelled = logged_run(10, 4), logged_run(10, 4, resolution_s=1), logged_run(10, None)
    assert (exact.started_at, exact.ended_between, exact.timed) == (at(6), None, True)
    assert coarse.ended_between == (at(10), at(11))
    assert (cancelled.started_at, cancelled.timed) == (at(10), False)


@pytest.mark.parametrize(("relation", "expected"), [("d.s.t", ("d", "s", "t")), ("d.s.t.x", ("", "", "d.s.t.x"))])
def test_an_unknown_tables_name_is_split_only_if_that_is_unambiguous(relation, expected):
    run = run_from_log("key", log_entry(10, 4, relation), "", None)
    assert (run.progress.table, run.progress.database, run.relation.schema, run.relation.name) == (NO_TABLE, *expected)


def test_only_the_last_counted_vacuum_has_an_exact_time():
    runs, gaps = counted((vacuumed(2, 5), vacuumed(5, 50)), swept_s=20)
    assert [run.ended_between for run in runs] == [None, (at(19), at(50)), (at(19), at(50))]
    assert (len({run.id for run in runs}), {run.outcome for run in runs}, gaps) == (3, {"succeeded"}, [])


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (vacuumed(2, 5), vacuumed(2, 5), 0),
        (None, vacuumed(2, 50), 2),
        (vacuumed(9, 5), vacuumed(2, 50), 2),
        (vacuumed(9, 5), vacuumed(0), 0),
        (vacuumed(2, 50), vacuumed(3, 5), 1),
    ],
    ids=["unchanged", "new table", "reset and vacuumed", "only reset", "clock set back"],
)
def test_the_counters_give_the_number_of_new_vacuums(before, now, expected):
    assert len(counted((before, now))[0]) == expected


def test_a_first_sweep_counts_nothing_and_a_shared_catalog_is_counted_in_one_database():
    assert counted((None, vacuumed(2, 50)), swept_s=None) == ([], [])
    shared = None, vacuumed(1, 50, shared=True)
    assert [len(counted(shared, with_shared=oldest)[0]) for oldest in (True, False)] == [1, 0]


@pytest.mark.parametrize(("excess", "gaps"), [(0, []), (1, [Gap("too_many", at(-1), at(50), 1)])])
def test_vacuums_over_the_limit_become_a_gap_and_crowd_out_no_quiet_table(excess, gaps):
    busy, quiet = vacuumed(MAX_COUNTED_RUNS - 1 + excess, 50), vacuumed(3, 40, key=TableKey(1, 3))
    runs, actual_gaps = counted((None, busy), (None, quiet))
    assert (len(runs), sum(run.progress.table.oid == 3 for run in runs), actual_gaps) == (MAX_COUNTED_RUNS + 2, 3, gaps)
