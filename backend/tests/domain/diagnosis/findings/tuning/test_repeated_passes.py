import pytest

from pgvac.domain.diagnosis.findings.tuning import repeated_passes
from pgvac.domain.runs.runs import RunSettings
from tests.support.diagnosis_facts import MB, autovacuum, index, server, severities, table


def out_of_memory(passes=2, run_mb=64, configured_mb=None, version=18, **table_changes):
    run = autovacuum(index_passes=passes, allowance=RunSettings(run_mb * MB, None))
    settings = {"autovacuum_work_mem": (configured_mb or run_mb) * 1024}
    return server(
        table(**{"runs": [run], "indexes": (index(),), "settings": settings} | table_changes), version=version
    )


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"passes": 1}, False),
        ({"indexes": ()}, False),
        ({"configured_mb": 191}, True),
        ({"configured_mb": 192}, False),
        ({"settings": {"maintenance_work_mem": 192 * 1024}}, False),
        ({"run_mb": 4096, "system": True}, False),
    ],
)
def test_a_second_pass_is_reported_until_the_memory_would_have_been_enough(changes, fires):
    assert bool(severities(repeated_passes, out_of_memory(**changes))) == fires


@pytest.mark.parametrize(("version", "run_mb", "advised_mb"), [(18, 64, 192), (17, 2048, 4096), (16, 512, 1024)])
def test_the_fix_raises_the_memory_as_far_as_is_useful(version, run_mb, advised_mb):
    [finding] = repeated_passes.find(out_of_memory(run_mb=run_mb, version=version))
    assert finding.settings == {"autovacuum_work_mem": str(advised_mb * 1024)}


@pytest.mark.parametrize(("version", "run_mb", "used"), [(17, 4096, "4.0 GB"), (16, 2048, "1.0 GB")])
def test_where_more_memory_does_not_help_the_fix_lowers_the_threshold(version, run_mb, used):
    [finding] = repeated_passes.find(out_of_memory(run_mb=run_mb, version=version))
    assert (finding.settings, finding.reloptions["autovacuum_vacuum_scale_factor"]) == (None, "0.05")
    assert f"did not fit in {used}" in finding.evidence[0]


def test_a_running_autovacuum_counts():
    running = autovacuum(ended_s_ago=None, index_passes=3)
    [finding] = repeated_passes.find(server(table(indexes=(index(),)), running=[running]))
    assert finding.title.endswith("3 times")
