from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import event

from pgvac.domain.diagnosis.tuning_plan.applications import PlanApplication, PreviewedPlan, first_outcome
from pgvac.domain.problems import Conflict, NotFound
from pgvac.domain.tables.sweep import SweptTable
from pgvac.domain.tables.tables import MaintenanceCounters, RowCounters
from pgvac.store import sweeps
from pgvac.store.diagnosis import plan_facts, tuning_plans
from pgvac.store.servers import servers
from pgvac.store.tables import databases
from tests.support.plan_facts import active, plan, workload
from tests.support.values import BIG_OID, at, sweep_at, table


@pytest.fixture
def sweep(do, lease):
    do(databases.replace, lease, {BIG_OID: "d"})

    def store_sweep(seconds, current):
        swept = [SweptTable(each, seconds) for each in current]
        do(sweeps.save_last_batch, "s", sweep_at(seconds, BIG_OID, 100 + seconds), swept, ())

    return store_sweep


def churned(oid, name, dead_rows, **changes):
    counters = {"counts": RowCounters(0, 0, dead_rows, 0), "vacuums": MaintenanceCounters(None, None, 0, 0)}
    return table(oid, name, dead_rows=dead_rows, **{"size_bytes": oid} | counters | changes)


def load(conn, since=0):
    return plan_facts.active_tables(conn, "s", at(since), None, plan_facts.worker_history(conn, "s", at(since)))


def test_active_tables_come_with_their_churn_and_their_groups(do, sweep):
    root = table(1, "events", kind="partitioned")
    month = table(2, "events_1", kind="partitioned", parent=root.ref)
    idle = [table(20 + n, "users", schema=f"idle_{n}") for n in range(2)]
    for seconds in (0, 10, 20, 30):
        rows = 1000 + 50 * seconds
        leaf = churned(3, "events_1_a", rows, parent=month.ref)
        toast = churned(4, "pg_toast_3", rows, kind="toast", parent=leaf.ref)
        sweep(seconds, [root, month, *idle, leaf, toast, churned(5, "users", rows), churned(6, "log", rows)])
    tables, unlisted_count = do(load, 10)
    assert {each.facts.table.name: each.group.label for each in tables} == {
        "events_1_a": "the partitions of public.events",
        "pg_toast_3": "the TOAST tables of the partitions of public.events",
        "users": "users in the tenant schemas",
        "log": "public.log",
    }
    measured = {(each.workload.seconds, each.workload.dead_per_second, each.workload.peak_dead_rows) for each in tables}
    assert (measured, unlisted_count) == ({(20, 50, 2500)}, 0)


def test_idle_tables_add_no_query_and_only_so_many_active_ones_are_weighed(do, sweep, monkeypatch):
    def count_queries(conn):
        queries = []
        event.listen(conn, "before_cursor_execute", lambda *arguments: queries.append(arguments))
        load(conn)
        return len(queries)

    busy = [churned(oid, f"busy{oid}", 10_000 - oid) for oid in range(1, 11)]
    sweep(0, busy)
    few = do(count_queries)
    sweep(10, [table(oid, f"idle{oid}") for oid in range(100, 700)])
    assert do(count_queries) == few

    monkeypatch.setattr(plan_facts, "MAX_TABLES", 4)
    monkeypatch.setattr(plan_facts, "_WITH_MOST_DEAD_ROWS", 1)
    tables, unlisted_count = do(load)
    assert (sorted(each.facts.table.key.oid for each in tables), unlisted_count) == ([1, 8, 9, 10], 6)


def test_a_plan_comes_back_whole_and_goes_with_its_server(do, lease):
    stored = plan(active(workload=workload(50)))
    do(tuning_plans.save, lease, stored)
    assert do(tuning_plans.find, "s") == stored
    do(servers.remove, "s", at(0))
    assert do(tuning_plans.find, "s") is None


def test_a_preview_is_claimed_once_by_its_own_server_and_expires_unless_it_was_applied(do, lease):
    empty = {"titles": (), "settings": {}, "tables": (), "promises": (), "awaited_settings": {}, "later_promises": ()}
    previewed = PreviewedPlan(**empty, digest="", cluster=0, changes_per_second=0, table_ids=())
    unused = PlanApplication(id="unused", server_id="s", previewed_at=at(0), previewed=previewed)
    do(tuning_plans.add_preview, unused)
    do(tuning_plans.add_preview, replace(unused, id="used"))
    with pytest.raises(NotFound):
        do(tuning_plans.get_application, "another", "used")
    do(tuning_plans.claim, "used", "ada", at(1), first_outcome(previewed, at(1)))
    with pytest.raises(Conflict):
        do(tuning_plans.claim, "used", "bob", at(2), first_outcome(previewed, at(2)))

    for second in range(1, tuning_plans.MAX_PREVIEWS + 1):
        assert do(tuning_plans.get_application, "s", "unused")
        do(tuning_plans.add_preview, replace(unused, id=str(second), previewed_at=at(second)))
    with pytest.raises(NotFound):
        do(tuning_plans.get_application, "s", "unused")

    do(tuning_plans.expire, at(0), at(0) + timedelta(hours=2))
    with pytest.raises(NotFound):
        do(tuning_plans.get_application, "s", "1")
    [applied], total = do(tuning_plans.applied, "s", 5)
    assert (applied.applied_by, total, do(tuning_plans.change_counts, applied).in_force) == ("ada", 1, 0)
    do(tuning_plans.expire, at(2), at(2))
    assert do(tuning_plans.applied, "s", 5) == ([], 0)
