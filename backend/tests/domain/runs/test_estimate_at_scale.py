"""Runs of hours on a terabyte, which no test can record. Their samples are simulated from a real table's sweep."""

from dataclasses import replace
from pathlib import Path

import pytest

from bench import traces
from pgvac.domain.runs.estimate import forecast
from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.pace import Evidence, Precedent, Time, precedent_of
from pgvac.domain.runs.estimate.shape import Throttle, shape_of
from pgvac.domain.runs.progress import VacuumProcess
from pgvac.domain.runs.waits import Interval
from pgvac.domain.settings.reloptions import Setting
from pgvac.domain.tables.triggers import Trigger
from tests.support.values import progress

[TRACE] = (t for t in traces.load(Path(__file__).parents[2] / "traces") if t.name.startswith("stock-1-0-small6"))
PAGES = 2**27
PAGE_S = 22 * 2.1e-3 / 200 / 0.8
"""At the default throttle, asleep for 80% of the time."""


def shape(dead=0, visible=0.0, frozen=None, age=1000, version=160004, main_table=None, **settings):
    table = replace(
        TRACE.table,
        size_bytes=PAGES * 8192,
        rows=PAGES * 40,
        dead_rows=dead,
        visible_share=visible,
        frozen_share=frozen,
        reloptions={},
        indexes=tuple(replace(index, size_bytes=PAGES * 800) for index in TRACE.table.indexes[:2]),
        triggers=replace(TRACE.table.triggers, analyze=Trigger(0, 1)),
    )
    known = TRACE.reading.settings | {"autovacuum_work_mem": Setting("1048576", "default", None)} | settings
    reading = replace(TRACE.reading, next_xid=table.frozen_xid + age, settings=known)
    return shape_of(table, reading, replace(TRACE.found, version_num=version), automatic=True, main_table=main_table)


class Watched:
    def __init__(self, shape):
        self.shape, self.made, self.elapsed_s = shape, None, 0

    def see(self, seconds, scanned, phase="scanning heap", asleep=0.8, gap=False, wait="work", **counted):
        self.elapsed_s += seconds
        seen = progress(VacuumProcess(1, phase), scanned=round(scanned))
        seen = replace(seen, counters=replace(seen.counters, heap_blocks_total=PAGES, **counted))
        interval = None if gap else Interval(1, seconds * asleep, {wait: seconds})
        self.made = forecast.advance(self.made, self.shape, Precedent(), seen, (), self.elapsed_s, interval, 1)

    def scan(self, pages_a_second, start=0, samples=240, seconds=0.25, **how):
        """Gives the true time left of the scan."""
        for number in range(1, samples + 1):
            self.see(seconds, scanned := start + number * seconds * pages_a_second, **how)
        return (PAGES - scanned) / pages_a_second

    @property
    def left_s(self):
        return self.made.outlook.remaining.likely


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize(("age", "frozen"), [(1000, None), (190_000_000, None), (190_000_000, 0.95)])
def test_a_table_whose_new_pages_are_all_at_its_end(age, frozen, steps):
    run = Watched(shape(visible=0.95, frozen=frozen, age=age))
    run.scan(0.95 * PAGES * 4 / steps, samples=steps, asleep=0)
    true_s = run.scan(1 / PAGE_S, start=0.95 * PAGES)
    assert run.left_s == pytest.approx(true_s, rel=0.1)
    assert run.made.share < 0.1


def test_a_table_that_has_changed_since_it_was_swept():
    run = Watched(shape(visible=1.0))
    true_s = run.scan(1 / PAGE_S, samples=40)
    assert run.left_s == pytest.approx(true_s, rel=0.2)


def test_skipped_pages_that_make_no_jump():
    run = Watched(shape(visible=0.5))
    true_s = run.scan(2 / PAGE_S, samples=52, seconds=PAGES * PAGE_S / 200)
    assert run.left_s == pytest.approx(true_s, rel=0.1)


def test_dead_rows_that_the_horizon_keeps_get_no_index_pass():
    run = Watched(shape(dead=10**9))
    true_s = run.scan(1 / PAGE_S, samples=25, seconds=PAGES * PAGE_S / 100)
    assert (run.left_s, run.made.outlook.passes) == (pytest.approx(true_s, rel=0.1), 0)


@pytest.mark.parametrize(("throttle", "asleep"), [(Throttle(2, 200), 0), (Throttle(0, 200), 0.9), (None, 0.9)])
def test_the_sleep_that_is_seen_outweighs_the_settings(throttle, asleep):
    run = Watched(replace(shape(), throttle=throttle))
    true_s = run.scan(40_000, asleep=asleep)
    assert run.left_s == pytest.approx(true_s, rel=0.1)
    assert not precedent_of([run.made.lesson], same_table=True).units


def test_the_failsafe_leaves_out_the_indexes():
    limit = {"vacuum_failsafe_age": Setting("1600000000", "default", None)}
    passes = [forecast.predict(shape(10**8, age=age, **limit), Precedent()).passes for age in (15 * 10**8, 17 * 10**8)]
    assert passes == [1, 0]


def test_whose_throttle_it_is():
    assert shape().throttle == Throttle(2, 200)
    assert shape(main_table={"autovacuum_vacuum_cost_delay": "0"}).throttle == Throttle(0, 200)
    assert shape(vacuum_cost_limit=Setting("200", "user", None)).throttle is None


def test_an_index_pass_that_was_not_watched_throughout_does_not_spoil_the_pace():
    def after_the_pass(first, gap_at=None):
        run, rows = Watched(shape(dead=4 * 10**8)), 2**30 // 6
        if not first:
            run.scan(1 / PAGE_S, samples=1)
        for number in range(first, 100):
            run.see(60, PAGES * 0.45, "vacuuming indexes", gap=number in (first or None, gap_at), dead_items=rows)
        run.see(0.25, PAGES * 0.45, "vacuuming heap", dead_items=rows, index_passes=1, heap_blocks_vacuumed=900)
        return run.made.outlook.stage_seconds["indexes"]

    assert after_the_pass(0, gap_at=98) == pytest.approx(after_the_pass(0), rel=0.01)
    assert after_the_pass(98) == pytest.approx(after_the_pass(0), rel=0.5)


def test_time_spent_blocked_is_no_progress_even_after_a_gap():
    run = Watched(shape())
    run.scan(1 / PAGE_S)
    run.see(36_000, 60 / PAGE_S, asleep=0, wait="pin")
    run.see(2, 60 / PAGE_S, gap=True)
    assert run.made.share < 0.01


def test_sleep_that_paid_for_nothing_teaches_nothing():
    assert not precedent_of([{"scan": Evidence(Effort(1, 9), Time(1, 5, 0), 9)}], same_table=True).units
