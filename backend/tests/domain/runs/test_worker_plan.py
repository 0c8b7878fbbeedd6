from dataclasses import replace

import pytest

from pgvac.domain.runs.worker_plan import (
    HEAP_SETTING,
    MAX_WORKERS_SETTING,
    WORKERS_RELOPTION,
    plan_job_workers,
    plan_workers,
)
from pgvac.domain.settings.server_settings import Setting
from pgvac.domain.vacuum_options import VacuumOptions
from tests.domain.runs.builders import index, the_table
from tests.support.values import sweep_at

PAGE = 8192
DEFAULTS = {
    MAX_WORKERS_SETTING: 8,
    HEAP_SETTING: "on",
    "max_parallel_workers": 8,
    "max_parallel_maintenance_workers": 2,
    "max_worker_processes": 9,
    "max_logical_replication_workers": 4,
    "min_parallel_index_scan_size": 64,
    "min_parallel_table_scan_size": 1024,
}


def reading(changes=(), set_for_role=None):
    settings = {
        name: Setting(str(value), "user" if name == set_for_role else "default", None)
        for name, value in (DEFAULTS | dict(changes)).items()
        if value is not None
    }
    return replace(sweep_at(0, 1).reading, settings=settings)


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ({}, {}, (3, 3, "indexes")),
        ({MAX_WORKERS_SETTING: 0}, {}, (0, 0, MAX_WORKERS_SETTING)),
        ({MAX_WORKERS_SETTING: 2}, {}, (2, 2, MAX_WORKERS_SETTING)),
        ({}, {WORKERS_RELOPTION: "1"}, (1, 1, WORKERS_RELOPTION)),
        ({}, {WORKERS_RELOPTION: "0"}, (0, 0, WORKERS_RELOPTION)),
        ({}, {WORKERS_RELOPTION: "-1"}, (3, 3, "indexes")),
        ({}, {"vacuum_index_cleanup": "off"}, (0, 0, "vacuum_index_cleanup")),
        ({"max_parallel_workers": 1}, {}, (3, 1, "max_parallel_workers")),
        ({"max_worker_processes": 2}, {}, (3, 1, "max_worker_processes")),
        ({"max_worker_processes": 2, "max_logical_replication_workers": 0}, {}, (3, 2, "max_worker_processes")),
    ],
)
def test_the_tightest_limit_decides_an_autovacuums_workers(settings, options, expected):
    plan = plan_workers(the_table(indexes=4), options, reading(settings))
    assert (plan.planned, plan.launched, plan.caps[0].name) == expected


def test_only_large_indexes_of_known_methods_count():
    indexes = index(1, size_bytes=64 * PAGE), index(2, size_bytes=63 * PAGE), index(3, "brin"), index(4, "rum")
    plan = plan_workers(replace(the_table(), indexes=indexes), {}, reading())
    assert (plan.large_indexes, plan.other_methods, plan.planned) == (1, ["rum"], 0)


@pytest.mark.parametrize(
    ("table", "database"),
    [
        (the_table(4), reading({MAX_WORKERS_SETTING: None})),
        (the_table(4), reading(set_for_role="max_parallel_workers")),
        (the_table(4, kind="partitioned"), reading()),
        (the_table(4, persistence="temporary"), reading()),
    ],
    ids=["stock server", "hidden setting", "partitioned", "temporary"],
)
def test_there_is_no_plan_where_workers_are_impossible_or_unknown(table, database):
    assert plan_workers(table, {}, database) is None


@pytest.mark.parametrize(
    ("pages", "requested", "allowed", "expected"),
    [
        (1023, 3, 8, (0, "size")),
        (1024, -1, 8, (1, "size")),
        (3071, -1, 8, (1, "size")),
        (3072, -1, 8, (2, "size")),
        (1200, 3, 8, (3, WORKERS_RELOPTION)),
        (1200, 6, 8, (4, "size")),
        (1200, 6, 2, (2, MAX_WORKERS_SETTING)),
    ],
)
def test_the_heap_gets_workers_by_its_size(pages, requested, allowed, expected):
    table = the_table(size_bytes=pages * PAGE)
    heap = plan_workers(table, {WORKERS_RELOPTION: str(requested)}, reading({MAX_WORKERS_SETTING: allowed})).heap
    assert (heap.launched, heap.limit) == expected


def test_the_heap_plan_says_whether_parallel_heap_is_on():
    table = the_table(size_bytes=2000 * PAGE)
    on, off, absent = (plan_workers(table, {}, reading({HEAP_SETTING: value})).heap for value in ("on", "off", None))
    assert (on.enabled, off.enabled, off.launched, absent) == (True, False, 1, None)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (2, 0)),
        ({"parallel_heap": True}, (2, 1)),
        ({"parallel_heap": True, "parallel": 0}, (0, 0)),
        ({"parallel_heap": True, "parallel": 6, "max_parallel_maintenance_workers": 8}, (3, 4)),
    ],
)
def test_a_manual_vacuums_workers_follow_its_options(options, expected):
    assert plan_job_workers(the_table(4, size_bytes=1200 * PAGE), VacuumOptions(**options), reading()) == expected
