from dataclasses import replace

import pytest

from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.tables.sweep import SweptTable
from pgvac.domain.tables.tables import MaintenanceCounters
from pgvac.domain.tables.triggers import Trigger, Triggers
from pgvac.store import sweeps
from pgvac.store.db import leases
from pgvac.store.runs import runs
from pgvac.store.tables import databases, swept_tables, tables
from tests.support.values import BIG_OID, at, sweep_at, table

TIMEOUT = Reason("The query timed out.", None)


@pytest.fixture
def sweep(do, lease):
    do(databases.replace, lease, {BIG_OID: "d"})

    def store_sweep(seconds, current, dropped_oids=()):
        swept = [SweptTable(each, -(2**63)) for each in current]
        do(sweeps.save_last_batch, "s", sweep_at(seconds, BIG_OID, 2**33 + 10 + seconds), swept, dropped_oids)

    return store_sweep


def names(do, sort="name", descending=False, **filters):
    return [listed.name for listed, _ in do(tables.page, "s", tables.Filter(**filters), sort, descending, 10, 0)[0]]


def database(do):
    return do(databases.of_server, "s")[0]


def test_tables_come_back_whole_and_in_order(do, lease, sweep):
    swept = [table(BIG_OID + n, f"t{n}", frozen_xid=2**33 + n, size_bytes=2**40 * n or None) for n in range(3)]
    sweep(2, swept)
    assert do(tables.get, "s", str(swept[1].key))[0] == swept[1]
    assert database(do).oldest_xid_age == 12
    assert (names(do, "size", True), names(do, "size", False)) == (["t2", "t1", "t0"], ["t1", "t2", "t0"])
    assert (names(do, "xid_age", True), names(do, search="T_")) == (["t0", "t1", "t2"], [])
    sweep(4, [replace(swept[0], rows=3 * 10**9)], dropped_oids=[BIG_OID + 2])
    assert names(do) == ["t0", "t1"]
    do(databases.replace, lease, {})
    assert names(do) == []


def test_any_console_may_store_a_sweep_but_not_over_a_later_one(do, sweep):
    do(leases.release, None)
    sweep(4, [table(1, "later")])
    do(sweeps.save_batch, "s", sweep_at(3, BIG_OID), [SweptTable(table(2, "earlier"), 0)])
    sweep(3, [table(3, "earlier")], dropped_oids=[1])
    assert (names(do), database(do).reading.at) == (["later"], at(4))


def test_a_sweep_that_fails_late_does_not_mark_a_database_that_another_has_read_since(do, sweep):
    sweep(1, [])
    before = do(databases.sweep_state, "s", database(do))
    sweep(2, [])
    do(databases.set_error, "s", database(do), before, TIMEOUT)
    assert database(do).error is None


def test_a_sweep_that_fails_after_storing_a_batch_marks_its_database(do, sweep):
    sweep(1, [])
    before = do(databases.sweep_state, "s", database(do))
    do(sweeps.save_batch, "s", sweep_at(2, BIG_OID), [SweptTable(table(1, "t"), 0)])
    do(databases.set_error, "s", database(do), before, TIMEOUT)
    assert database(do).error == TIMEOUT


def test_a_sweep_of_more_rows_than_one_statement_takes_loses_none(do, sweep):
    for seconds in (1, 2):
        swept = [table(n, f"t{n}", rows=n + seconds) for n in range(1, 1104)]
        sweep(seconds, swept)
        assert [listed for listed, _ in do(tables.page, "s", tables.Filter(), "rows", False, 2000, 0)[0]] == swept


def test_a_first_sweep_that_breaks_off_shows_no_table_and_counts_no_past_vacuum(do, sweep):
    first, second = (table(n, f"t{n}", vacuums=MaintenanceCounters(at(0), None, 9, 0)) for n in (1, 2))
    do(sweeps.save_batch, "s", sweep_at(1, BIG_OID), [SweptTable(first, 7)])
    assert (names(do), do(tables.find, "s", first.key)) == ([], None)
    assert do(swept_tables.fingerprints, "s", sweep_at(2, BIG_OID)) == {1: 7}
    sweep(2, [second])
    assert (names(do), do(runs.list_ended, "s", runs.RunCriteria(), 1, 0)[1]) == (["t1", "t2"], 0)


@pytest.mark.parametrize(
    ("fields", "facts", "read_again"),
    [
        ({}, {"next_xid": 1100, "next_multixact": 40}, False),
        ({}, {"next_xid": 1101}, True),
        ({}, {"next_multixact": 41}, True),
        ({"persistence": "temporary"}, {"next_xid": 1101, "next_multixact": 41}, False),
        ({"forced": True}, {"next_xid": 1101}, False),
        ({"forced": True}, {"next_multixact": 5, "multixact_ceiling": 15}, True),
    ],
)
def test_a_table_is_read_again_when_its_need_for_an_anti_wraparound_vacuum_changes(
    do, sweep, fields, facts, read_again
):
    ages = {"frozen_xid": 100, "freeze_max_age": 1000, "min_multixact": 2**32 - 10, "multixact_freeze_max_age": 50}
    sweep(1, [table(1, "t", **ages, **fields)])
    assert (do(swept_tables.fingerprints, "s", sweep_at(2, BIG_OID, **facts))[1] is None) == read_again


def test_the_list_can_leave_out_toast_tables_that_are_empty_and_not_due(do, sweep):
    toast_tables = {
        "never measured": {},
        "measured empty": {"size_bytes": 0},
        "has pages": {"size_bytes": 8192},
        "is due": {"forced": True},
        "written to": {"triggers": Triggers(*[Trigger(1, 50.0)] * 3)},
    }
    swept = [table(oid, name, kind="toast", **fields) for oid, (name, fields) in enumerate(toast_tables.items(), 1)]
    sweep(1, [*swept, table(9, "empty table")])
    assert len(names(do)) == 6
    assert names(do, include_empty_toast=False) == ["empty table", "has pages", "is due", "written to"]


@pytest.mark.parametrize(
    ("table_id", "cause"),
    [
        (f"{BIG_OID}-7", 'database "d" had no table with OID 7'),
        ("1-7", "Its database may"),
        (f"{BIG_OID}-7c1", "Its database may"),
    ],
)
def test_a_missing_table_is_explained_without_its_internal_id(do, sweep, table_id, cause):
    sweep(1, [])
    with pytest.raises(NotFound) as error:
        do(tables.get, "s", table_id)
    assert cause in error.value.reason.hint
    assert table_id not in str(error.value.reason)
