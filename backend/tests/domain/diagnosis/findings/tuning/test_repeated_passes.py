from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings.tuning import repeated_passes
from pgvac.domain.runs.runs import RunSettings
from tests.support.diagnosis_facts import GB, MB, ago, autovacuum, index, server, severities, table

LARGE_MACHINE = {"shared_buffers": 64 * GB // 8192}


def short(passes=2, run_mb=64, configured_mb=None, settings=LARGE_MACHINE, **table_changes):
    run = autovacuum(index_passes=passes, allowance=RunSettings(run_mb * MB, None))
    settings = {"maintenance_work_mem": (configured_mb or run_mb) * 1024} | settings
    return table(**{"runs": [run], "indexes": (index(),), "settings": settings} | table_changes)


def advised_mb(*tables, **server_changes):
    [finding] = repeated_passes.find(server(*tables, **server_changes))
    return int(finding.settings["autovacuum_work_mem"]) / 1024


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"passes": 1}, False),
        ({"indexes": ()}, False),
        ({"configured_mb": 127}, True),
        ({"configured_mb": 128}, False),
        ({"settings": {"autovacuum_work_mem": 128 * 1024}}, False),
        ({"system": True}, True),
    ],
)
def test_a_second_pass_is_reported_until_the_memory_would_have_been_enough(changes, fires):
    assert bool(severities(repeated_passes, server(short(**changes)))) == fires


@pytest.mark.parametrize(("version", "run_mb", "expected"), [(18, 64, 160), (17, 2048, 4096), (16, 512, 1024)])
def test_the_fix_raises_the_memory_as_far_as_is_useful(version, run_mb, expected):
    assert advised_mb(short(run_mb=run_mb), version=version) == expected


@pytest.mark.parametrize(("shared_mb", "expected", "passes"), [(128, 256, "5 passes"), (3072, 1024, "2 passes")])
def test_all_workers_together_get_no_more_than_shared_buffers(shared_mb, expected, passes):
    facts = short(passes=20, settings={"shared_buffers": shared_mb * 128})
    assert advised_mb(facts) == expected
    [finding] = repeated_passes.find(server(facts))
    assert finding.tables[0].detail.endswith(f"it would make {passes}.")


def test_many_tables_are_one_finding_with_the_memory_that_the_worst_needs():
    tables = [short(passes=oid + 1, name=f"t{oid}", oid=oid) for oid in range(1, 26)]
    [finding] = repeated_passes.find(server(*tables))
    assert (finding.id, finding.table_count, len(finding.tables)) == ("repeated_passes", 25, 20)
    assert (finding.tables[0].table.name, advised_mb(*tables)) == ("t25", 26 * 80)


def test_the_fix_does_not_lower_the_memory_of_a_database_that_has_its_own():
    assert advised_mb(short(), short(passes=1, run_mb=512, oid=2)) == 512


@pytest.mark.parametrize(("loaded_s_ago", "fires"), [(62, True), (60, False)])
def test_a_run_that_was_never_sampled_counts_only_until_the_next_reload(loaded_s_ago, fires):
    facts = short(runs=[autovacuum(1, ended_s_ago=60, index_passes=2)])
    facts = replace(facts, reading=replace(facts.reading, settings_loaded_at=ago(loaded_s_ago)))
    assert bool(severities(repeated_passes, server(facts))) == fires


@pytest.mark.parametrize(
    ("version", "run_mb", "scale_factor", "words"), [(17, 4096, "0.02", "memory to spare"), (16, 2048, "0.02", "1 GB")]
)
def test_where_more_memory_does_not_help_the_fix_is_a_threshold_that_fits(version, run_mb, scale_factor, words):
    def findings(threshold):
        facts = short(run_mb=run_mb, rows=4_000_000_000, dead_threshold=threshold)
        return list(repeated_passes.find(server(facts, version=version)))

    rows_that_fit = GB // 6
    [finding] = findings(rows_that_fit + 1)
    assert (finding.settings, finding.reloptions["autovacuum_vacuum_scale_factor"]) == (None, scale_factor)
    assert words in finding.fix
    assert findings(rows_that_fit) == []


@pytest.mark.parametrize(
    ("complete", "phase", "scanned", "expected"),
    [
        (0, "vacuuming indexes", 100, None),
        (1, "vacuuming heap", 100, None),
        (1, "scanning heap", 70, 2),
        (3, "vacuuming indexes", 100, 4),
    ],
)
def test_a_running_autovacuum_counts_with_the_passes_that_it_still_needs(complete, phase, scanned, expected):
    run = autovacuum(ended_s_ago=None, index_passes=complete, allowance=RunSettings(64 * MB, None))
    counters = replace(run.progress.counters, heap_blocks_scanned=scanned, heap_blocks_total=100)
    run = replace(run, progress=replace(run.progress, phase=phase, counters=counters))
    findings = list(repeated_passes.find(server(table(indexes=(index(),)), running=[run])))
    assert [finding.title[-7:] for finding in findings] == ([f"{expected} times"] if expected else [])
    assert all("keeps the memory that it started with" in finding.fix for finding in findings)
