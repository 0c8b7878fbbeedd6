import pytest

from pgvac.domain.diagnosis.finding import JobFix
from pgvac.domain.diagnosis.findings.tuning import parallel_workers
from tests.support.diagnosis_facts import MB, PERSISTENT_S, autovacuum, index, server, severities, table


def serial(seconds=PERSISTENT_S, index_s=150, asleep_fraction=0.5, index_mb=(50, 50, 50), **table_changes):
    run = autovacuum(seconds, asleep_fraction=asleep_fraction, index_seconds={100: index_s})
    indexes = tuple(index(100 + number, int(size * MB)) for number, size in enumerate(index_mb))
    return server(table(runs=[run], indexes=indexes, **table_changes))


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"seconds": PERSISTENT_S - 1}, False),
        ({"index_s": 149}, False),
        ({"asleep_fraction": 0.51}, False),
        ({"index_mb": (0.5, 0.5)}, True),
        ({"index_mb": (0.5, 0.49)}, False),
        ({"index_mb": (59, 41)}, True),
        ({"index_mb": (61, 39)}, False),
        ({"settings": {"autovacuum_max_parallel_workers": 2}}, False),
    ],
)
def test_a_long_serial_run_must_stand_to_gain_a_fifth_on_its_large_indexes(changes, fires):
    assert bool(severities(parallel_workers, serial(**changes))) == fires


def test_on_a_stock_server_the_fix_is_a_manual_vacuum():
    [finding] = parallel_workers.find(serial())
    assert finding.job == JobFix("vacuum", parallel=2)
    assert finding.consequence.endswith("as little as 3 min.")


def test_on_a_patched_server_the_fix_lifts_whichever_limit_is_zero():
    [finding] = parallel_workers.find(serial(settings={"autovacuum_max_parallel_workers": 0}))
    assert finding.settings == {"autovacuum_max_parallel_workers": "2"}
    facts = serial(settings={"autovacuum_max_parallel_workers": 2}, reloptions={"autovacuum_parallel_workers": "0"})
    [finding] = parallel_workers.find(facts)
    assert finding.reloptions == {"autovacuum_parallel_workers": None}


@pytest.mark.parametrize(("asleep_fraction", "promise"), [(0, "100 s."), (0.4, "2 min.")])
def test_autovacuum_workers_are_not_promised_to_shorten_its_sleep(asleep_fraction, promise):
    settings = {"autovacuum_max_parallel_workers": 0}
    [finding] = parallel_workers.find(serial(index_s=300, asleep_fraction=asleep_fraction, settings=settings))
    assert finding.consequence.endswith(f"as little as {promise}")
