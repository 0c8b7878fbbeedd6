from dataclasses import replace

import pytest

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.restores.clusters import ClusterIdentity
from pgvac.domain.runs.recorded_runs import run_from_history
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.sweep import SweptTable
from pgvac.domain.tables.tables import TableKey
from pgvac.store import sweeps
from pgvac.store.changes import changes
from pgvac.store.db import leases, schema
from pgvac.store.db.engine import upsert
from pgvac.store.restores import clusters, restores
from pgvac.store.runs import runs
from pgvac.store.tables import databases, former_tables, history, tables
from tests.support.values import BIG_OID, START, at, recorded, sweep_at, table

ALL_TIME = Period(at(0), at(1000))


def audit_row(change_id, **fields):
    return Change(
        id=change_id, server_id="s", kind="console", actor="a", created_at=START, state="applied", summary="", **fields
    )


@pytest.fixture
def cluster(do, lease):
    """Starts a cluster behind the server's address, and returns a function that sweeps these tables in it."""

    def start(identifier):
        identity = ClusterIdentity(identifier, 100, 20_000)
        do(clusters.identify, do(leases.renew, "first", 60)[0], identity, audit_row(identifier))
        do(databases.replace, do(leases.renew, "first", 60)[0], {BIG_OID: "d"})
        [database] = do(databases.of_server, "s")

        def sweep(seconds, **oids):
            swept = [
                SweptTable(table(oid, name, key=database.key(oid), size_bytes=seconds), 0) for name, oid in oids.items()
            ]
            do(sweeps.save_last_batch, "s", sweep_at(seconds, BIG_OID, cluster=database.cluster), swept, ())
            if successors := do(restores.find_successors_and_copies, "s")[0]:
                do(restores.hand_to_successors, "s", successors)

        return sweep

    return start


def move_all(do):
    batches = 0
    while do(restores.has_history_to_move, "s"):
        do(restores.move_history_batch, "s")
        batches += 1
    return batches


def test_two_tables_that_swap_oids_twice_keep_their_own_past(do, cluster, monkeypatch):
    monkeypatch.setattr(restores, "_ROWS_PER_BATCH", 20)
    cluster("1")(10, a=1, b=2)
    first = TableKey(BIG_OID, 1)
    ended = [run_from_history(f"run {n}", recorded(n, table=first), (), None, None, None) for n in range(1, 51)]
    do(upsert, schema.runs, [runs.row_of("s", run) for run in ended])
    do(changes.add, audit_row("of a", table=table(1, "a").ref))
    snooze = {"server_id": "s", "severity": "warning", "reason": "r", "until": at(99), "created_by": "me"}
    do(upsert, schema.snoozes, [snooze | {"finding_id": f"rare_vacuum-{first}"}])

    cluster("2")(20, a=2, b=1)
    cluster("3")(30, a=1, b=2)
    assert move_all(do) > 2
    a, b = TableKey(BIG_OID, 1, 2), TableKey(BIG_OID, 2, 2)
    for former_id in (f"{BIG_OID}-1", f"{BIG_OID}-2c1"):
        assert do(tables.get, "s", former_id)[0].key == a
        finished, total = do(runs.list_ended, "s", runs.RunCriteria(table_id=former_id), 100, 0)
        assert (total, {run.progress.table for run in finished}) == (50, {a})
    assert do(runs.list_ended, "s", runs.RunCriteria(table_id=str(b)), 100, 0)[1] == 0
    assert [figures.size_bytes for _, figures in do(history.of_table, "s", a, ALL_TIME)[0]] == [10, 20, 30]
    [database] = do(databases.of_server, "s")
    assert do(history.blackouts_in, "s", database, ALL_TIME) == [Period(at(10), at(20)), Period(at(20), at(30))]
    assert do(changes.get, "of a").table.id == str(a)
    assert do(lambda conn: conn.execute(schema.snoozes.select()).one().finding_id) == f"rare_vacuum-{a}"


def test_a_sweep_of_the_former_cluster_that_ends_late_is_not_stored(do, cluster):
    late = cluster("1")
    late(10, a=1)
    cluster("2")(20, b=1)
    late(30, a=1)
    assert [listed.name for listed, _ in do(tables.page, "s", tables.Filter(), "name", False, 10, 0)[0]] == ["b"]
    with pytest.raises(NotFound):
        do(tables.get, "s", f"{BIG_OID}-1")


def test_a_sweep_of_the_former_cluster_that_fails_late_does_not_mark_the_new_one(do, cluster):
    cluster("1")
    [former] = do(databases.of_server, "s")
    before = do(databases.sweep_state, "s", former)
    cluster("2")
    do(databases.set_error, "s", former, before, Reason("The connection was lost.", None))
    assert (do(databases.of_server, "s")[0].error, do(databases.sweep_state, "s", former)) == (None, None)


@pytest.fixture
def new_timeline(do, cluster):
    """Stores table `a` with OID 1, and then moves the server to another timeline."""
    cluster("1")(10, a=1)
    for timeline in (1, 2):
        identity = ClusterIdentity("1", 100, 20_000, timeline)
        assert do(clusters.identify, do(leases.renew, "first", 60)[0], identity, audit_row("none")) == 0


def finds_restore(do, seconds, name):
    """Checks a sweep that began as the first on the new timeline, and that found OID 1 under this name."""
    sweep, swept = sweep_at(seconds, BIG_OID, new_timeline=True), [table(1, name), table(2, "new")]
    restored = do(clusters.start_new_if_oids_reused, "s", sweep, swept, audit_row("r"))
    assert do(clusters.known_cluster, "s").number == int(restored)
    return restored


def complete_sweep(do, seconds, name, new_timeline):
    sweep = sweep_at(seconds, BIG_OID, new_timeline=new_timeline)
    do(sweeps.save_last_batch, "s", sweep, [SweptTable(table(1, name), 0)], ())


@pytest.mark.usefixtures("new_timeline")
@pytest.mark.parametrize(("name", "reused"), [("a", False), ("b", True)])
def test_on_a_new_timeline_a_known_oid_with_another_name_means_another_cluster(do, name, reused):
    assert finds_restore(do, 20, name) is reused


@pytest.mark.usefixtures("new_timeline")
def test_a_rename_is_no_restore_once_another_first_sweep_has_completed(do):
    complete_sweep(do, 20, "a", new_timeline=True)
    assert not finds_restore(do, 30, "renamed")


@pytest.mark.usefixtures("new_timeline")
def test_a_first_sweep_that_later_ones_overtook_does_not_take_an_old_name_for_a_restore(do):
    complete_sweep(do, 30, "a", new_timeline=True)
    complete_sweep(do, 40, "renamed", new_timeline=False)
    assert not finds_restore(do, 20, "a")


@pytest.mark.usefixtures("new_timeline")
def test_a_sweep_of_the_former_timeline_that_is_stored_late_does_not_hide_a_restore(do):
    complete_sweep(do, 15, "a", new_timeline=False)
    assert finds_restore(do, 20, "b")


@pytest.mark.parametrize(("dropped", "survivors", "awaited"), [(1, 0, False), (2, 2, False), (2, 1, True)])
def test_dropped_tables_are_awaited_only_if_most_of_the_database_went_at_once(do, cluster, dropped, survivors, awaited):
    cluster("1")(10, **{f"t{oid}": oid for oid in range(1, dropped + survivors + 1)})
    do(sweeps.save_last_batch, "s", sweep_at(20, BIG_OID), [], range(1, dropped + 1))
    assert do(former_tables.is_awaited, "s", f"{BIG_OID}-1") is awaited


def test_a_table_that_never_comes_back_is_awaited_for_as_long_as_it_has_a_change_to_undo(do, cluster):
    cluster("1")(10, a=1, b=2)
    do(changes.add, replace(audit_row("of a", table=table(1, "a").ref), expires_at=at(50)))
    cluster("2")
    do(former_tables.expire, at(100), at(100))
    assert [do(former_tables.is_awaited, "s", f"{BIG_OID}-{oid}") for oid in (1, 2)] == [True, False]
