from dataclasses import replace

import pytest

from pgvac.domain.tables.tables import Maintenance
from pgvac.store import sweeps
from pgvac.store.runs import runs
from pgvac.store.tables import databases, swept_tables, tables
from tests.support.values import BIG_OID, at, sweep_at, table


@pytest.fixture
def sweep(do, lease):
    do(databases.replace, lease, {BIG_OID: "d"})
    return lambda seconds, found, gone=(): do(
        sweeps.save_last, "s", sweep_at(seconds, BIG_OID, 2**33 + 10 + seconds), [(t, -(2**63)) for t in found], gone
    )


def names(do, sort="name", descending=False, **wanted):
    return [t.name for t, _ in do(tables.page, "s", tables.Filter(**wanted), sort, descending, 10, 0)[0]]


def test_tables_come_back_whole_and_in_order_and_an_older_sweep_changes_nothing(do, lease, sweep):
    found = [table(BIG_OID + n, f"t{n}", frozen_xid=2**33 + n, size_bytes=2**40 * n or None) for n in range(3)]
    sweep(2, found)
    assert do(tables.get, "s", str(found[1].key))[0] == found[1]
    assert do(databases.of_server, "s")[0].oldest_xid_age == 12
    assert (names(do, "size", True), names(do, "size", False)) == (["t2", "t1", "t0"], ["t1", "t2", "t0"])
    assert (names(do, "xid_age", True), names(do, search="T_")) == (["t0", "t1", "t2"], [])
    sweep(4, [replace(found[0], rows=3 * 10**9)], gone=[BIG_OID + 2])
    sweep(3, found)
    assert names(do) == ["t0", "t1"]
    do(databases.replace, lease, {})
    assert names(do) == []


def test_a_sweep_of_more_rows_than_one_statement_takes_loses_none(do, sweep):
    for seconds in (1, 2):
        found = [table(n, f"t{n}", rows=n + seconds) for n in range(1, 1104)]
        sweep(seconds, found)
        assert [t for t, _ in do(tables.page, "s", tables.Filter(), "rows", False, 2000, 0)[0]] == found


def test_a_first_sweep_that_breaks_off_shows_no_table_and_counts_no_past_vacuum(do, sweep):
    first, second = (table(n, f"t{n}", vacuums=Maintenance(at(0), None, 9, 0)) for n in (1, 2))
    do(sweeps.save_batch, "s", sweep_at(1, BIG_OID), [(first, 7)])
    assert (names(do), do(tables.find, "s", first.key)) == ([], None)
    assert do(swept_tables.fingerprints, "s", sweep_at(2, BIG_OID)) == {1: 7}
    sweep(2, [second])
    assert (names(do), do(runs.finished, "s", runs.Filter(), 1, 0)[1]) == (["t1", "t2"], 0)


@pytest.mark.parametrize(
    ("forced", "facts", "read_again"),
    [
        (False, {"next_xid": 1100, "next_multixact": 40}, False),
        (False, {"next_xid": 1101}, True),
        (False, {"next_multixact": 41}, True),
        (False, {"next_multixact": 5, "multixact_ceiling": 14}, True),
        (False, {"next_xid": 1101, "standby": True}, False),
        (True, {"next_xid": 1101}, False),
        (True, {"next_multixact": 5, "multixact_ceiling": 15}, True),
    ],
)
def test_a_table_is_read_again_when_its_age_comes_to_force_a_vacuum_or_ceases_to(do, sweep, forced, facts, read_again):
    ages = {"frozen_xid": 100, "freeze_max_age": 1000, "min_multixact": 2**32 - 10, "multixact_freeze_max_age": 50}
    sweep(1, [table(1, "t", forced=forced, **ages)])
    assert (do(swept_tables.fingerprints, "s", sweep_at(2, BIG_OID, **facts))[1] is None) == read_again
