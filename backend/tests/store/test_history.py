import random
from dataclasses import replace
from datetime import timedelta
from itertools import permutations
from types import SimpleNamespace

from sqlalchemy import func, select

from pgvac.domain.changes.outside_changes import outside_changes
from pgvac.domain.runs.logged_runs import ImportCounts, LoggedRun, LogImport
from pgvac.domain.runs.progress import ProgressSample
from pgvac.domain.runs.sampling import apply_sample
from pgvac.domain.runs.unsampled_runs import MAX_COUNTED_RUNS, log_key, run_from_log
from pgvac.domain.tables.history import Figures, Period, chart_points
from pgvac.domain.tables.sweep import SweptTable
from pgvac.domain.tables.tables import MaintenanceCounters, TableKey
from pgvac.store import sweeps
from pgvac.store.db import schema
from pgvac.store.runs import gaps, merging, runs, timeline
from pgvac.store.tables import databases, history, swept_tables
from tests.support.values import KEY, START, at, progress, recorded, sweep_at, table

DAY = 86_400


def sweep(do, seconds, *current):
    facts = sweep_at(seconds, KEY.database_oid)
    dropped_oids = do(swept_tables.fingerprints, "s", facts).keys() - {each.key.oid for each in current}
    do(sweeps.save_last_batch, "s", facts, [SweptTable(each, 0) for each in current], dropped_oids)


def imported_at(time):
    return LogImport("i", "postgresql.log", "dba", time)


def logged(vacuumed, ended_s, seconds, started_by="manual"):
    entry = LoggedRun("d.public.t", 3, at(ended_s), 0.001, seconds, 1, started_by, None, recorded(1).record)
    return run_from_log(log_key("s", entry), entry, "d", vacuumed)


def stored_points(do):
    return do(lambda conn: conn.scalar(select(func.count()).where(schema.points.c.oid == KEY.oid)))


def test_a_run_is_one_run_in_whatever_order_its_sources_come(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    plain = table(KEY.oid, "t", key=KEY, vacuums=MaintenanceCounters(None, None, 0, 0))
    sweep(do, 0, plain)
    for number, source_order in enumerate(permutations(["samples", "log", "counter"]), 1):
        end = number * 100
        sampled = progress(statement_started_at=at(end - 5))
        running, _ = apply_sample(
            [], ProgressSample(at(end - 0.2), (sampled,), 0), None, lambda _, number=number: str(number)
        )
        for source in source_order:
            if source == "samples":
                do(merging.save_sample, lease, *apply_sample(running, ProgressSample(at(end + 0.05), (), 0), None, str))
            elif source == "log":
                do(merging.add_logged, "s", [logged(plain, end + 0.002, 5)], imported_at(at(end)), ImportCounts())
            else:
                sweep(do, end + 20, replace(plain, vacuums=MaintenanceCounters(at(end), None, number, 0)))
        [run, *_], total = do(runs.list_ended, "s", runs.RunCriteria(), 9, 0)
        assert (total, run.id, run.sources) == (number, str(number), ("samples", "log", "counter")), source_order
        assert (run.outcome, round(run.seconds, 1), run.ended_between) == ("succeeded", 5, None)


def test_a_logged_run_of_an_unknown_table_is_joined_by_its_name(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    sweep(do, 0)
    do(merging.add_logged, "s", [logged(None, 10, 5)], imported_at(START), ImportCounts())
    for count in (1, 2):
        sweep(
            do,
            count * 20,
            table(KEY.oid, "t", key=KEY, vacuums=MaintenanceCounters(at(count * 20 - 10), None, count, 0)),
        )
    sweep(do, 60)
    imported = ImportCounts()
    do(merging.add_logged, "s", [logged(None, 30, 5)], imported_at(START), imported)
    assert imported == ImportCounts(merged=1)
    finished, _ = do(runs.list_ended, "s", runs.RunCriteria(), 9, 0)
    assert [(run.sources, run.progress.table) for run in finished] == [(("log", "counter"), KEY)] * 2


def test_a_run_that_ends_while_the_console_is_down_keeps_its_samples_until_the_log_completes_it(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    plain = table(KEY.oid, "t", key=KEY, vacuums=MaintenanceCounters(None, None, 0, 0))
    sweep(do, 0, plain)
    running, _ = apply_sample(
        [], ProgressSample(at(20), (progress(statement_started_at=at(10)),), 0), None, lambda _: "seen"
    )
    do(merging.save_sample, lease, *apply_sample(running, ProgressSample(at(1000), (), 0), None, str))
    sweep(do, 1000, replace(plain, vacuums=MaintenanceCounters(at(900), None, 3, 0)))
    finished, total = do(runs.list_ended, "s", runs.RunCriteria(), 9, 0)
    assert (total, [run.seconds for run in finished if run.timed]) == (3, [10])

    entries = [logged(plain, *entry) for entry in [(60, 50), (500, 7), (900, 8)]]
    do(merging.add_logged, "s", entries, imported_at(START), ImportCounts())
    finished, _ = do(runs.list_ended, "s", runs.RunCriteria(), 9, 0)
    assert [(run.sources, run.seconds, run.ended_between) for run in finished] == [
        (("log", "counter"), 8, None),
        (("log", "counter"), 7, None),
        (("samples", "log", "counter"), 50, None),
    ]


def test_a_logged_run_stays_with_the_table_that_had_the_name_then(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    sweep(do, 0)
    sweep(do, 20, table(KEY.oid, "t", key=KEY, vacuums=MaintenanceCounters(at(10), None, 1, 0)))
    recreated = table(9, "t", key=TableKey(KEY.database_oid, 9), vacuums=MaintenanceCounters(None, None, 0, 0))
    sweep(do, 40, recreated)
    do(merging.add_logged, "s", [logged(recreated, 10, 5)], imported_at(START), ImportCounts())
    [run], _ = do(runs.list_ended, "s", runs.RunCriteria(), 9, 0)
    assert (run.sources, run.progress.table) == (("log", "counter"), KEY)


def test_more_counted_runs_than_a_sweep_lists_are_one_gap_with_their_number(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    sweep(do, 0)
    keys = {TableKey(KEY.database_oid, oid): count for oid, count in [(7, 3), (8, 4000), (9, 10**6)]}
    sweep(
        do,
        99,
        *(table(k.oid, f"t{k.oid}", key=k, vacuums=MaintenanceCounters(at(9), None, n, 0)) for k, n in keys.items()),
    )
    [gap] = do(gaps.between, "s", None, None)
    assert (
        do(runs.list_ended, "s", runs.RunCriteria(), 1, 0)[1]
        == MAX_COUNTED_RUNS + 3
        == sum(keys.values()) - gap.lost_runs
    )


def test_the_runs_that_each_batch_of_a_sweep_loses_add_up(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    sweep(do, 0)
    for oid in (7, 8):
        busy = table(
            oid, f"t{oid}", key=TableKey(KEY.database_oid, oid), vacuums=MaintenanceCounters(at(9), None, 10**6, 0)
        )
        do(sweeps.save_batch, "s", sweep_at(99, KEY.database_oid), [SweptTable(busy, 0)])
    [gap] = do(gaps.between, "s", None, None)
    assert do(runs.list_ended, "s", runs.RunCriteria(), 1, 0)[1] + gap.lost_runs == 2 * 10**6


def test_runs_are_still_counted_after_the_counters_are_reset(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    for seconds, last_s, count in [(10, 5, 40), (20, 15, 43), (30, None, 0), (40, 35, 2), (50, 45, 1)]:
        sweep(
            do,
            seconds,
            table(KEY.oid, "t", key=KEY, vacuums=MaintenanceCounters(last_s and at(last_s), None, count, 0)),
        )
    assert do(runs.list_ended, "s", runs.RunCriteria(), 1, 0)[1] == 3 + 2 + 1


def test_only_changes_are_kept_and_rolling_up_keeps_the_peaks(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    for seconds, dead_rows in [(0, 1), (10, 1), (20, 900), (30, 5), (70, 6), (4000, 7), (DAY + 5, 8)]:
        sweep(do, seconds, table(KEY.oid, "t", key=KEY, dead_rows=dead_rows))

    def rolled_up_at(seconds):
        while do(history.roll_up, at(seconds)):
            pass
        period = Period(START, at(2 * DAY))
        return stored_points(do), [
            p.dead_rows for p in chart_points(*do(history.of_table, "s", KEY, period), [], period)
        ]

    assert rolled_up_at(100) == (6, [1, 900, 5, 6, 7, 8, 8])
    assert rolled_up_at(DAY / 2) == (4, [900, 5, 6, 7, 8, 8])
    assert rolled_up_at(3 * DAY) == (3, [900, 6, 7, 8, 8])
    assert rolled_up_at(30 * DAY) == (2, [900, 7, 8, 8])
    do(history.expire, at(200 * DAY))
    assert rolled_up_at(200 * DAY) == (1, [8, 8])
    sweep(do, 201 * DAY)
    do(history.expire, at(200 * DAY))
    assert stored_points(do) == 0


def test_page_fractions_are_kept_to_a_ten_thousandth(do, lease):
    do(databases.replace, lease, {KEY.database_oid: "d"})
    sweep(do, 0, table(KEY.oid, "t", key=KEY, visible_share=1.0, frozen_share=2 / 3))
    [(_, figures)], _ = do(history.of_table, "s", KEY, Period(START, at(DAY)))
    assert (figures.visible_share, figures.frozen_share) == (1, 0.6667)


def test_rolling_up_in_small_batches_keeps_each_days_last_point_and_its_peak(do, lease, monkeypatch):
    monkeypatch.setattr(history, "_POINTS_PER_BATCH", 2)
    do(databases.replace, lease, {KEY.database_oid: "d"})
    rng, days, seconds = random.Random(1), {}, 0
    for number in range(60):
        seconds += rng.choice([7, 50, 900, 20_000])
        dead = {oid: rng.randrange(100) * 100 + number for oid in (7, 8, 9)}
        sweep(do, seconds, *(table(o, "t", key=TableKey(KEY.database_oid, o), dead_rows=n) for o, n in dead.items()))
        for oid, rows in dead.items():
            days[oid, seconds // DAY] = at(seconds), rows, max(rows, days.get((oid, seconds // DAY), [0] * 3)[2])
        for _ in range(rng.randrange(4)):
            do(history.roll_up, at(seconds))
    while do(history.roll_up, at(99 * DAY)):
        pass
    for oid in (7, 8, 9):
        table_history, _ = do(history.of_table, "s", TableKey(KEY.database_oid, oid), Period(START, at(99 * DAY)))
        assert [(when, f.dead_rows, f.most_dead_rows) for when, f in table_history] == [
            v for k, v in days.items() if k[0] == oid
        ]


def test_a_change_counts_as_made_by_pgvac_only_if_its_audit_row_is_from_that_time():
    off = {"autovacuum_enabled": "false"}
    table_history = [(at(0), Figures()), (at(DAY), Figures(dead_rows=1)), (at(2 * DAY), Figures(reloptions=off))]
    audited = [
        [SimpleNamespace(created_at=at(seconds), table=KEY, after=off)] for seconds in (9, 1.5 * DAY, 2 * DAY + 1)
    ]
    assert [len(outside_changes(table_history, changes)) for changes in audited] == [1, 0, 0]


def test_the_timeline_counts_runs_where_they_end_and_autovacuum_workers_while_they_last(do, lease):
    ended = [logged(None, *run) for run in [(15, 10, "autovacuum"), (18, 6, "autovacuum"), (35, 30, "manual")]]
    do(merging.add_logged, "s", ended, imported_at(START), ImportCounts())
    slices = do(timeline.read, "s", runs.RunCriteria(), Period(START, at(40)), 4)
    assert (slices.automatic, slices.manual) == ([0, 2, 0, 0], [0, 0, 0, 1])
    assert (slices.mean_slots, slices.most_slots) == ([0.5, 1.1, 0, 0], [1, 2, 0, 0])
    assert sum(do(timeline.read, "s", runs.RunCriteria(), Period(START, at(30)), 3).manual) == 0


def test_an_old_log_is_kept_from_the_time_of_its_import(do, lease):
    do(merging.add_logged, "s", [logged(None, 10, 1)], imported_at(START + timedelta(days=400)), ImportCounts())
    assert [do(runs.expire, START + timedelta(days=days)) for days in (399, 401)] == [False, True]
