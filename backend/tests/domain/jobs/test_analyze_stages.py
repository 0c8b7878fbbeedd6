from dataclasses import replace

import pytest

from pgvac.domain.jobs.analyze_stages import (
    MAX_BATCH_TABLES,
    SMALL_TABLE_BYTES,
    AnalyzableTable,
    StagePlanner,
    may_analyze_coarsely,
)
from pgvac.domain.tables.tables import TableRef


def table(oid, **changes):
    """A table without statistics, just too large to be analyzed in full at once."""
    bare = AnalyzableTable(
        oid=oid,
        ref=TableRef(f"1-{oid}", "s", str(oid)),
        raw_name=(b"s", b"t"),
        system=False,
        partitioned=False,
        parent_oid=None,
        reaches_children=False,
        permitted=True,
        statistics_visible=True,
        has_statistics=False,
        has_extended_statistics=False,
        size_bytes=SMALL_TABLE_BYTES + 1,
    )
    return replace(bare, **changes)


def plan(*tables, coarse=(), full_target=100):
    batches = (planned.batch for planned in StagePlanner(tables, coarse, full_target).plan())
    return [(batch.stage, batch.statistics_target, [int(ref.name) for ref in batch.tables]) for batch in batches]


@pytest.mark.parametrize(
    ("changes", "target", "stored_entries", "expected"),
    [
        ({}, 1, None, True),
        ({}, 1, 0, False),
        ({}, 10, None, True),
        ({}, 10, 1, True),
        ({}, 10, 2, False),
        ({"statistics_visible": False}, 1, None, False),
        ({"reaches_children": True}, 1, None, False),
    ],
)
def test_a_coarse_pass_needs_proof_that_it_replaces_nothing_better(changes, target, stored_entries, expected):
    assert may_analyze_coarsely(table(1, **changes), target, stored_entries) is expected


def test_a_small_table_is_analyzed_once_and_in_the_first_stage():
    stages = plan(table(1), table(2, size_bytes=SMALL_TABLE_BYTES), table(3, has_statistics=True))
    assert stages == [(1, 1, [1]), (1, None, [2]), (2, 10, [1]), (3, None, [1, 3])]


def test_after_a_failover_there_is_one_stage_and_the_neediest_tables_go_first():
    good = {"has_statistics": True}
    tables = (
        table(1, permitted=False),
        table(2, **good),
        table(3, has_extended_statistics=True, **good),
        table(4, statistics_visible=False),
        table(5, permitted=False, system=True),
    )
    assert plan(*tables) == [(1, None, [4, 3, 2, 1])]


def test_a_table_that_an_earlier_job_left_coarse_skips_the_first_target_and_is_finished_first():
    tables = table(1, has_statistics=True), table(2, has_statistics=True)
    assert plan(*tables, coarse={2}) == [(1, 10, [2]), (2, None, [2, 1])]


@pytest.mark.parametrize(("full_target", "targets"), [(1, [None]), (10, [1, None]), (11, [1, 10, None])])
def test_a_stage_is_left_out_unless_it_is_coarser_than_the_servers_own_target(full_target, targets):
    assert [target for _, target, _ in plan(table(1), full_target=full_target)] == targets


def test_a_parent_that_cannot_be_analyzed_alone_waits_for_the_last_stage_and_covers_its_partitions():
    parent = {"partitioned": True, "reaches_children": True}
    tables = table(1, **parent), table(2, parent_oid=1, **parent), table(3, parent_oid=2)
    assert plan(*tables) == [(1, 1, [3]), (2, 10, [3]), (3, None, [1])]
    assert plan(replace(tables[0], permitted=False), *tables[1:])[-1] == (3, None, [2, 1])


def test_50_000_tables_take_500_steps_a_stage_and_large_tables_take_more():
    assert len(plan(*map(table, range(50_000)))) == 3 * 50_000 / MAX_BATCH_TABLES
    large = (table(oid, has_statistics=True, size_bytes=2**40) for oid in range(MAX_BATCH_TABLES))
    assert len(plan(*large)) > 5
