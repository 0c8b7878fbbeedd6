"""What happens after the last look, by pgvac or by autovacuum."""

from types import SimpleNamespace

import pytest

from pgvac.domain.diagnosis.findings import stale_statistics
from pgvac.domain.diagnosis.findings.facts import ServerFacts
from pgvac.domain.diagnosis.simulator import Setup, replay
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Figures, Period
from pgvac.domain.tables.triggers import Trigger, Triggers
from tests.support.values import BIG_OID, at, sweep_at, table


def due_since_the_start(swept_s):
    changed = table(1, "t", triggers=Triggers(Trigger(0, 50.0), Trigger(0, 50.0), Trigger(10**6, 50.0)))
    return TableFacts(changed, "d", sweep_at(swept_s, BIG_OID).reading, at(0), None, ())


@pytest.mark.parametrize(("swept_s", "findings"), [(0, 0), (299, 0), (300, 1)])
def test_a_table_is_overdue_only_once_a_sweep_has_seen_it_so(swept_s, findings):
    watch = SimpleNamespace(vitals=SimpleNamespace(at=at(590), patience_s=300))
    facts = ServerFacts(SimpleNamespace(version_num=180000), watch, [due_since_the_start(swept_s)], {}, None, None)
    assert len(list(stale_statistics.find(facts))) == findings


def test_a_replay_counts_the_rows_that_die_after_its_last_visit():
    points = [(at(s), Figures(live_rows=1000, inserts=0, dead_made=s)) for s in (0, 110)]
    churn = churn_of(points, [], Period(at(0), at(110)))
    found = replay(Setup(due_since_the_start(110), churn, None, None, 60), {"autovacuum_enabled": "false"}, False)
    assert ([step.dead_rows for step in found.steps], found.most_dead_rows) == ([0, 60, 110], 110)
