import pytest

from pgvac.domain.diagnosis.findings.tuning import slots_saturated
from tests.support.diagnosis_facts import PERSISTENT_S, activity, autovacuum_worker, server, severities, table


def saturated(busy_s=PERSISTENT_S, workers=(), version=18, **table_changes):
    waiting = table(**{"dead_rows": 101, "dead_threshold": 100, "due_for_s": PERSISTENT_S} | table_changes)
    return server(waiting, activity=activity(*workers, saturated_s=busy_s), version=version)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"busy_s": 60}, True),
        ({"busy_s": 59}, False),
        ({"busy_s": PERSISTENT_S - 1, "due_for_s": 0, "dead_rows": 200}, False),
        ({"busy_s": None}, False),
        ({"due_for_s": PERSISTENT_S - 1}, False),
        ({"due_for_s": 0, "dead_rows": 200}, True),
        ({"due_for_s": 0, "dead_rows": 199}, False),
        ({"workers": [autovacuum_worker()]}, False),
    ],
)
def test_every_worker_must_stay_busy_while_a_table_waits_as_long_or_doubles_its_threshold(changes, fires):
    assert bool(severities(slots_saturated, saturated(**changes))) == fires


@pytest.mark.parametrize(("configured", "advised"), [(-1, "400"), (1000, "2000"), (6000, "10000")])
def test_the_fix_doubles_the_workers_and_the_cost_limit_that_they_share(configured, advised):
    [finding] = slots_saturated.find(saturated(settings={"autovacuum_vacuum_cost_limit": configured}))
    assert finding.settings == {"autovacuum_max_workers": "6", "autovacuum_vacuum_cost_limit": advised}


@pytest.mark.parametrize("version", [17, 18])
def test_from_18_on_a_restart_is_needed_only_beyond_the_reserved_workers(version):
    [finding] = slots_saturated.find(saturated(version=version))
    assert ("autovacuum_worker_slots" in finding.fix) == (version == 18)
