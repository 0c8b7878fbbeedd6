"""The registry of rules, and the diagnosis that is made from their findings."""

from dataclasses import replace
from pathlib import Path

import pytest

from pgvac.domain.diagnosis import findings
from pgvac.domain.diagnosis.diagnosis import DiagnosisSummary, Snooze, UnlistedFindings, diagnose, summarize
from pgvac.domain.diagnosis.findings import RULE_IDS, findings_of
from pgvac.domain.tables.tables import TableKey
from tests.support.diagnosis_facts import DISABLED, NOW, activity, ago, autovacuum, server, table


def disabled_tables(count):
    """Each is a finding of its own, because it is in its own database. That in database n has 300,000 + n dead rows."""
    return [
        table(key=TableKey(oid, 1), dead_rows=300_000 + oid, autovacuum_off=DISABLED) for oid in range(1, count + 1)
    ]


def test_every_module_in_the_findings_folder_is_a_registered_rule():
    modules = Path(findings.__file__).parent.rglob("[a-z]*.py")
    assert sorted(RULE_IDS) == sorted(module.stem for module in modules)


def test_a_healthy_server_has_no_findings():
    assert findings_of(server(table())) == []


def test_findings_are_ordered_by_severity_then_by_rule_then_by_weight():
    facts = server(table(oid=9, statistics="reset"), *disabled_tables(2), activity=activity(xid_age=300_000_001))
    assert [finding.id for finding in findings_of(facts)] == [
        "wraparound-xid",
        "autovacuum_off-2-1",
        "autovacuum_off-1-1",
        "stale_statistics-5-9",
    ]
    critical = replace(facts, capabilities=replace(facts.capabilities, autovacuum=False))
    assert [finding.id for finding in findings_of(critical)][:2] == ["autovacuum_off", "wraparound-xid"]


def test_a_rule_lists_at_most_20_findings_besides_the_snoozed_ones_and_counts_the_rest():
    facts, snoozes = server(*disabled_tables(22)), [Snooze("autovacuum_off-22-1", "warning", "known", ago(-60), "dba")]
    capped, with_snooze = diagnose(facts, None, [], 22), diagnose(facts, None, snoozes, 22)
    assert (len(capped.findings), capped.unlisted) == (20, (UnlistedFindings("autovacuum_off", "warning", 2),))
    assert (len(with_snooze.findings), summarize(with_snooze, snoozes).warning) == (21, 21)
    assert diagnose(server(*disabled_tables(20)), None, [], 20).unlisted == ()


def test_a_finding_that_is_pushed_off_the_list_is_remembered_while_it_lasts():
    earlier = diagnose(server(*disabled_tables(1), activity=activity(at=ago(60))), None, [], 1)
    crowded = diagnose(server(*disabled_tables(22)), earlier, [], 22)
    assert "autovacuum_off-1-1" not in [finding.id for finding in crowded.findings]
    assert (crowded.first_seen["autovacuum_off-1-1"], len(crowded.first_seen)) == (ago(60), 21)
    assert "autovacuum_off-1-1" not in diagnose(server(*disabled_tables(22)[1:]), crowded, [], 21).first_seen


def test_a_standby_has_no_findings_about_its_primarys_tables_or_ages():
    assert findings_of(server(*disabled_tables(1), activity=activity(xid_age=10**9, standby=True))) == []


def test_a_finding_keeps_the_time_at_which_it_was_first_seen():
    earlier = diagnose(server(*disabled_tables(1), activity=activity(at=ago(60))), None, [], 1)
    later = diagnose(server(*disabled_tables(2)), earlier, [], 2)
    assert later.first_seen == {"autovacuum_off-1-1": ago(60), "autovacuum_off-2-1": NOW}


@pytest.mark.parametrize(
    ("xid_age", "snoozed_as", "counts"),
    [(300_000_001, "warning", (0, 0)), (1_600_000_001, "warning", (1, 0)), (1_600_000_001, "critical", (0, 0))],
)
def test_a_snooze_ends_when_its_finding_becomes_critical(xid_age, snoozed_as, counts):
    diagnosis = diagnose(server(activity=activity(xid_age=xid_age)), None, [], 0)
    worst = diagnosis.findings[0].title if any(counts) else None
    snooze = Snooze("wraparound-xid", snoozed_as, "known", ago(-60), "dba")
    assert summarize(diagnosis, [snooze]) == DiagnosisSummary(*counts, 0, worst, snoozed=1 - sum(counts))


def test_overdue_tables_that_need_freezing_come_first_and_running_ones_are_left_out():
    tables = [
        table("running", oid=1, dead_rows=900_000),
        table("just_due", oid=2, dead_rows=200_051),
        table("far_over", oid=3, inserted_rows=800_000),
        table("old", oid=4, forced=True),
        table("not_due", oid=5, dead_rows=200_050),
    ]
    diagnosis = diagnose(server(*tables, running=[autovacuum(ended_s_ago=None)]), None, [], 4)
    assert [overdue.table.name for overdue in diagnosis.overdue] == ["old", "far_over", "just_due"]
    assert diagnosis.overdue_count == 3


def test_a_long_queue_is_cut_at_50_and_counted_in_full():
    diagnosis = diagnose(server(*disabled_tables(60), running=[autovacuum(ended_s_ago=None)]), None, [], 500)
    assert (len(diagnosis.overdue), diagnosis.overdue_count) == (50, 499)
