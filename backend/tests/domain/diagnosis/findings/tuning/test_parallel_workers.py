from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.finding import JobFix
from pgvac.domain.diagnosis.findings.tuning import parallel_workers
from pgvac.domain.runs.runs import Relation
from tests.support.diagnosis_facts import MB, PERSISTENT_S, activity, autovacuum, index, server, severities, table

SETTING, RELOPTION = "autovacuum_max_parallel_workers", "autovacuum_parallel_workers"
JOB_SETTINGS = {"max_parallel_maintenance_workers": 2, "vacuum_cost_delay": 0}


def serial(
    seconds=PERSISTENT_S, index_s=150, asleep=0, index_mb=(50, 50, 50), patched=False, settings=None, **table_changes
):
    indexes = tuple(index(100 + number, int(size * MB)) for number, size in enumerate(index_mb))
    relation = Relation("public", "t", None, indexes)
    run = autovacuum(seconds, asleep_fraction=asleep, index_seconds={100: index_s}, relation=relation)
    run = replace(run, progress=replace(run.progress, server_run_id=1 if patched else None))
    return table(runs=[run], indexes=indexes, settings=JOB_SETTINGS | (settings or {}), **table_changes)


def only_finding(*tables):
    [finding] = parallel_workers.find(server(*tables))
    return finding


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"seconds": PERSISTENT_S - 1}, False),
        ({"index_s": 91}, True),
        ({"index_s": 89}, False),
        ({"asleep": 0.5}, True),
        ({"asleep": 0.51}, False),
        ({"index_mb": (0.5, 0.5)}, True),
        ({"index_mb": (0.5, 0.49)}, False),
        ({"index_mb": (59, 41)}, True),
        ({"index_mb": (61, 39)}, False),
        ({"settings": {"max_parallel_maintenance_workers": 0}}, False),
        ({"settings": {"max_worker_processes": 1}}, False),
        ({"settings": {SETTING: 2}}, False),
        ({"settings": {SETTING: 0}, "reloptions": {RELOPTION: "0"}}, False),
        ({"settings": {SETTING: 0}, "reloptions": {"vacuum_index_cleanup": "off"}}, False),
        ({"settings": {SETTING: 2}, "reloptions": {"vacuum_index_cleanup": "off"}}, False),
    ],
)
def test_a_long_serial_run_must_stand_to_gain_a_fifth_from_workers_that_it_can_get(changes, fires):
    assert bool(severities(parallel_workers, server(serial(**changes)))) == fires


@pytest.mark.parametrize(
    ("changes", "workers", "promise"),
    [
        ({}, 2, "50 s"),
        ({"settings": {"max_parallel_maintenance_workers": 8}}, 3, "25 s"),
        ({"asleep": 0.4}, 2, "30 s"),
        ({"asleep": 0.4, "settings": {"vacuum_cost_delay": 2}}, 2, "50 s"),
    ],
)
def test_a_job_is_promised_the_workers_and_the_delay_that_it_will_get(changes, workers, promise):
    facts = serial(100, index_s=100, index_mb=(50, 50, 50, 50), **changes)
    [finding] = parallel_workers.find(server(facts, activity=activity(limits={"naptime_s": 1})))
    assert finding.job == JobFix("vacuum", parallel=workers)
    assert finding.consequence.endswith(f"as little as {promise}.")


def test_a_later_parallel_vacuum_ends_the_finding():
    facts = serial()
    [run] = facts.runs
    manual = autovacuum(ended_s_ago=1)
    manual = replace(manual, progress=replace(manual.progress, started_by="manual"))
    assert severities(parallel_workers, server(replace(facts, runs=(manual, run))))
    parallel = replace(manual, record=replace(manual.record, workers_launched=2))
    assert not severities(parallel_workers, server(replace(facts, runs=(parallel, run))))


def test_a_setting_of_zero_is_one_finding_and_respects_a_tables_own_limit():
    limited = serial(name="limited", oid=2, index_mb=(50,) * 4, settings={SETTING: 0}, reloptions={RELOPTION: "1"})
    finding = only_finding(limited, serial(index_s=300, settings={SETTING: 0}))
    assert (finding.settings, finding.table_count) == ({SETTING: "2"}, 2)
    assert [listed.table.name for listed in finding.tables] == ["t", "limited"]
    assert "With 1 parallel worker and" in finding.tables[1].detail


def test_a_reloption_of_zero_is_reset():
    assert only_finding(serial(settings={SETTING: 2}, reloptions={RELOPTION: "0"})).reloptions == {RELOPTION: None}


@pytest.mark.parametrize(
    ("patched", "asleep", "promise"), [(True, 0, "100 s."), (True, 0.4, "2 min."), (False, 0.4, "100 s.")]
)
def test_only_a_patched_servers_workers_cannot_shorten_the_sleep(patched, asleep, promise):
    finding = only_finding(serial(index_s=300, asleep=asleep, patched=patched, settings={SETTING: 0}))
    assert finding.consequence.endswith(f"as little as {promise}")


def test_a_sleeping_autovacuum_gains_from_workers_on_19_and_not_on_a_patched_server():
    sleeping = {"index_s": 300, "asleep": 0.9, "settings": {SETTING: 0}}
    assert "I/O rises" in only_finding(serial(**sleeping)).consequence
    assert not severities(parallel_workers, server(serial(**sleeping, patched=True)))
