"""Which cause a table gets, when that becomes a finding, and that its verdict says the same."""

from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.diagnosis import Snooze, diagnose, snooze_of
from pgvac.domain.diagnosis.outcomes.results import StoredOutcomes
from pgvac.domain.horizon.activity import DatabaseAge, WaitingLock
from pgvac.domain.horizon.table_locks import TableLock
from pgvac.domain.runs.stalls import Standstill
from pgvac.domain.tables.needs import VacuumsInVain
from pgvac.domain.tables.tables import TableKey
from tests.support.diagnosis_facts import (
    DATABASE_OID,
    DISABLED,
    KEY,
    NEXT_XID,
    PERSISTENT_S,
    activity,
    ago,
    autovacuum,
    autovacuum_worker,
    capabilities,
    index,
    server,
    session,
    table,
    with_unknowns,
)

ID = str(KEY)
APP = DatabaseAge(DATABASE_OID, "app", True, 1000, 0)


def due(due_for_s=PERSISTENT_S, **changes):
    """A tiny table, which no ranking would pick."""
    return table(
        **{"dead_rows": 51, "dead_threshold": 50, "rows": 1, "size_bytes": 8192} | changes, due_for_s=due_for_s
    )


def diagnosed(*tables, previous=None, **server_fields):
    return diagnose(server(*tables, previous=previous and previous.outcomes, **server_fields), previous, [], 0)


def rules(diagnosis):
    """Also checks that every table of a finding has a verdict that points to that finding, and no other table does."""
    for finding in diagnosis.findings:
        for listed in finding.tables:
            assert finding.id in diagnosis.outcomes.finding_ids_of(listed.table.id)
    for overdue in diagnosis.overdue:
        assert overdue.verdict.finding_id in [None, *diagnosis.outcomes.finding_ids_of(overdue.table.id)]
    return [finding.rule for finding in diagnosis.findings]


def later(seconds, facts, swept_s_later, **activity_fields):
    """Moves a table's sweep and the server's snapshot into the future."""
    facts = replace(facts, reading=replace(facts.reading, at=ago(-swept_s_later)))
    return facts, activity(at=ago(-seconds), **activity_fields)


def lock(seconds=10, **changes):
    plain = {"pid": 7, "state": "idle in transaction", "since": ago(seconds), "mode": "ShareLock", "granted": True}
    where = {"database_oid": DATABASE_OID, "relation_oids": (KEY.oid,)}
    return with_unknowns(TableLock, **plain | where | changes)


def failed(reason="could not extend file", sqlstate="53100", **changes):
    run = autovacuum(outcome="failed", **changes)
    record = replace(run.record, reason=reason, sqlstate=sqlstate)
    return replace(run, record=record, progress=replace(run.progress, phase="unknown"))


def manual(run):
    return replace(run, progress=replace(run.progress, started_by="manual"))


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (due(), ["overdue_vacuum"]),
        (due(PERSISTENT_S - 1), []),
        (due(system=True), ["overdue_vacuum"]),
        (due(kind="materialized_view"), ["overdue_vacuum"]),
        (due(dead_rows=0, changed_rows=51, analyze_threshold=50), ["overdue_analyze"]),
        (due(changed_rows=51, analyze_threshold=50), ["overdue_vacuum"]),
    ],
)
def test_a_table_that_waits_with_no_find_cause_is_a_finding(facts, expected):
    diagnosis = diagnosed(facts)
    assert rules(diagnosis) == expected
    assert all(finding.ruled_out and finding.missing_evidence for finding in diagnosis.findings)


def test_the_time_after_the_last_sweep_is_not_counted_as_waiting():
    assert rules(diagnosed(due(PERSISTENT_S - 1), activity=activity(at=ago(-3600)))) == []


@pytest.mark.parametrize(("due_for_s", "expected"), [(549, []), (551, ["overdue_vacuum"])])
def test_with_very_many_databases_autovacuum_is_given_longer(due_for_s, expected):
    state = activity(databases=tuple(replace(APP, oid=oid) for oid in range(1000)))
    assert rules(diagnosed(due(due_for_s), activity=state)) == expected


def test_a_console_that_was_away_watches_before_it_raises_an_unexplained_wait():
    before = diagnosed(table(), activity=activity(at=ago(3600)))
    diagnosis = diagnosed(due(3600), previous=before)
    for seconds in (100, 200, 299, 300):
        assert rules(diagnosis) == []
        facts, state = later(seconds, due(3600), seconds)
        diagnosis = diagnosed(facts, activity=state, previous=diagnosis)
    assert rules(diagnosis) == ["overdue_vacuum"]
    facts, state = later(9000, due(3600), 9000)
    assert rules(diagnosed(facts, activity=state, previous=diagnosis)) == ["overdue_vacuum"]


def test_the_time_in_which_the_server_was_down_is_not_counted():
    assert rules(diagnosed(due(3600), capabilities=replace(capabilities(), started_at=ago(299)))) == []


def test_a_standby_has_no_outcomes():
    assert server(due(), activity=activity(standby=True)).outcomes.affected == ()


def test_a_table_past_its_own_age_limit_is_blamed_on_autovacuum_being_off():
    old = due(forced=True, autovacuum_off=DISABLED, settings={"autovacuum": "off"})
    diagnosis = diagnosed(old, capabilities=capabilities(autovacuum=False))
    assert (rules(diagnosis), diagnosis.findings[0].table_count) == (["autovacuum_off"], 1)


@pytest.mark.parametrize(("swept_s_later", "expected"), [(0, []), (301, []), (302, ["overdue_vacuum"])])
@pytest.mark.parametrize(
    "cause",
    [
        {"running": [autovacuum(3600, ended_s_ago=None)]},
        {"activity": activity(table_locks=(lock(),))},
        {"activity": activity(table_locks=(lock(3600, vacuuming=True),))},
    ],
    ids=["a long vacuum", "a lock", "a vacuum of its TOAST table"],
)
def test_autovacuum_is_given_time_after_a_cause_has_gone(cause, swept_s_later, expected):
    diagnosis = diagnosed(due(3600), **cause)
    for seconds in (3, 100, 200, 310):
        facts, state = later(seconds, due(3600), min(swept_s_later, seconds))
        diagnosis = diagnosed(facts, activity=state, previous=diagnosis)
    assert rules(diagnosis) == expected


def test_a_skip_is_not_reported_just_after_the_manual_vacuum_that_caused_it():
    facts = due(3600, runs=[autovacuum(outcome="skipped")])
    diagnosis = diagnosed(facts, running=[manual(autovacuum(3600, ended_s_ago=None))])
    assert rules(diagnosis) == rules(diagnosed(facts, previous=diagnosis)) == []
    unseen_locks = diagnosed(facts)
    assert rules(unseen_locks) == rules(diagnosed(facts, previous=unseen_locks)) == ["locked_table"]


def test_a_brief_attempt_does_not_end_an_unexplained_wait():
    running = [autovacuum(1, ended_s_ago=None)]
    assert rules(diagnosed(due(), running=running, previous=diagnosed(due()))) == ["overdue_vacuum"]


def test_a_vacuum_that_the_role_cannot_see_may_be_this_tables():
    state, blind = activity(session(command="vacuum")), replace(capabilities(), sees_all_activity=False)
    assert rules(diagnosed(due(), activity=state, capabilities=blind)) == []
    assert rules(diagnosed(due(), activity=state)) == ["overdue_vacuum"]


@pytest.mark.parametrize(
    ("youngest_s", "due_for_s", "expected"),
    [(120, 899, []), (121, 899, ["overdue_vacuum"]), (120, 900, ["overdue_vacuum"])],
)
def test_a_table_is_not_overdue_while_each_new_worker_takes_an_earlier_one(youngest_s, due_for_s, expected):
    workers = [
        replace(autovacuum_worker(pid, table=KEY.beside(pid)), started_at=ago(youngest_s + 60 * (pid - 10)))
        for pid in (10, 11, 12)
    ]
    assert rules(diagnosed(due(due_for_s), activity=activity(*workers, limits={"max_workers": 10}))) == expected


@pytest.mark.parametrize(
    ("due_for_s", "held", "expected"),
    [
        (PERSISTENT_S, lock(), ["locked_table"]),
        (0, lock(PERSISTENT_S), ["locked_table"]),
        (PERSISTENT_S - 1, lock(PERSISTENT_S - 1), []),
        (0, lock(3600, mode="ShareUpdateExclusiveLock", state="active"), []),
        (PERSISTENT_S, lock(mode="RowExclusiveLock"), ["overdue_vacuum"]),
        (PERSISTENT_S, lock(database_oid=6), ["overdue_vacuum"]),
    ],
)
def test_a_conflicting_lock_is_reported_once_it_or_the_wait_has_lasted(due_for_s, held, expected):
    assert rules(diagnosed(due(due_for_s), activity=activity(table_locks=(held,)))) == expected


def test_tables_with_the_same_needs_keep_their_own_causes():
    first = due()
    tables = [replace(first, table=replace(first.table, key=KEY.beside(oid))) for oid in range(1, 31)]
    diagnosis = diagnosed(*tables, activity=activity(table_locks=(lock(relation_oids=(2, 30)),)))
    counts = [(finding.rule, finding.table_count, len(finding.tables)) for finding in diagnosis.findings]
    assert counts == [("overdue_vacuum", 28, 20), ("locked_table", 2, 2)]
    assert [diagnosis.outcomes.verdict_of(f"5-{oid}").kind for oid in (29, 30)] == ["overdue", "locked"]


UNCOUNTED = autovacuum(outcome=None)


@pytest.mark.parametrize(
    ("due_for_s", "runs", "expected"),
    [
        (0, [failed(), failed()], ["failing_vacuum"]),
        (0, [failed()], []),
        (PERSISTENT_S, [failed()], ["failing_vacuum"]),
        (PERSISTENT_S, [manual(failed())], ["failing_vacuum"]),
        (0, [autovacuum(outcome="cancelled"), failed()], ["failing_vacuum"]),
        (0, [failed(ended_s_ago=4000)] * 2, []),
        (0, [UNCOUNTED, UNCOUNTED], ["failing_vacuum"]),
        (0, [autovacuum(outcome=None, ended_s_ago=1), UNCOUNTED], []),
        (0, [autovacuum(outcome=None, ended_between=(ago(60), ago(10))), UNCOUNTED], []),
    ],
    ids=[
        "twice",
        "once",
        "once, and overdue",
        "by hand",
        "and cancelled",
        "vacuumed since",
        "stock",
        "may still be counted",
        "pgvac was not watching",
    ],
)
def test_runs_that_do_not_finish_are_critical(due_for_s, runs, expected):
    diagnosis = diagnosed(due(due_for_s, runs=runs))
    assert rules(diagnosis) == expected
    assert all(finding.severity == "critical" for finding in diagnosis.findings)


@pytest.mark.parametrize("runs", [[], [UNCOUNTED], [UNCOUNTED] * 2, [failed()], [failed(), UNCOUNTED], [failed()] * 2])
def test_better_evidence_of_an_error_never_removes_the_finding(runs):
    assert [finding.severity for finding in diagnosed(due(runs=runs)).findings] == ["critical"]


def test_a_manual_vacuum_that_failed_does_not_hide_a_lock():
    facts = due(runs=[manual(failed("could not obtain lock", "55P03"))])
    assert rules(diagnosed(facts, activity=activity(table_locks=(lock(),)))) == ["locked_table"]


def test_runs_from_before_a_reset_of_the_statistics_are_not_taken_for_failures():
    assert rules(diagnosed(due(10, vacuums=None, runs=[UNCOUNTED] * 2))) == []


@pytest.mark.parametrize("sqlstate", ["22P02", "XX000", None])
def test_a_message_that_may_quote_a_row_is_not_repeated(sqlstate):
    diagnosis = diagnosed(due(runs=[failed('invalid input syntax for type integer: "secret"', sqlstate)]))
    assert (rules(diagnosis), "secret" in repr(diagnosis)) == (["failing_vacuum"], False)


def test_a_finding_keeps_its_id_when_its_error_becomes_known_or_changes():
    evidence = [UNCOUNTED] * 2, *([failed(f"invalid page in block {block}", "XX001")] for block in (1, 2))
    assert {diagnosed(due(runs=runs)).findings[0].id for runs in evidence} == {f"failing_vacuum-{ID}"}


def test_a_lock_is_not_ruled_out_if_the_list_of_locks_was_cut():
    [finding] = diagnosed(due(), activity=activity(table_locks=(lock(relation_oids=(99,)),) * 200)).findings
    assert "lock" not in " ".join(finding.ruled_out)


def test_a_full_disk_is_one_finding_for_all_its_tables():
    errors = [failed(), failed(), failed("out of memory", "53200")]
    diagnosis = diagnosed(*(due(oid=oid, runs=[run]) for oid, run in enumerate(errors)))
    assert sorted(finding.table_count for finding in diagnosis.findings) == [1, 2]


@pytest.mark.parametrize(
    ("reason", "sqlstate", "changes", "statement"),
    [
        ('index "index_100" contains unexpected zero page at block 3', None, {}, "REINDEX"),
        ('invalid page in block 3 of relation "base/5/100"', "XX001", {}, "REINDEX"),
        ('invalid page in block 100 of relation "base/5/1"', "XX001", {}, "VACUUM"),
        ('could not extend file "base/5/100_fsm"', "53100", {}, "VACUUM"),
        ("unexpected zero page", "XX002", {"system": True}, "REINDEX INDEX public.index_100"),
    ],
)
def test_a_rebuild_is_offered_only_for_damage_in_an_index(reason, sqlstate, changes, statement):
    run = failed(reason, sqlstate)
    [finding] = diagnosed(due(runs=[run], indexes=(index(),), **changes)).findings
    assert (reason in finding.evidence[0], finding.sql.replace('"', "").startswith(statement)) == (True, True)


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        ((200_000_000, 0), ["overdue_vacuum"]),
        ((200_000_001, 0), ["starved_database"]),
        ((0, 400_000_001), ["starved_database"]),
        ((400_000_000, 0), ["wraparound"]),
    ],
)
def test_a_database_past_an_age_limit_starves_the_others(ages, expected):
    diagnosis = diagnosed(due(), activity=activity(databases=(APP, DatabaseAge(1, "template0", False, *ages))))
    assert (rules(diagnosis), diagnosis.findings[0].table_count) == (expected, 1)
    assert ("database template0" in diagnosis.overdue[0].verdict.detail) == (expected != ["overdue_vacuum"])


def test_the_oldest_database_does_not_starve_itself():
    assert rules(diagnosed(due(), activity=activity(xid_age=200_000_001))) == ["overdue_vacuum"]


def stalled(seconds, wait_event):
    run = autovacuum(100, ended_s_ago=None, standstill=Standstill(ago(seconds), ago(seconds) if wait_event else None))
    leader = replace(run.progress.leader, wait_event=wait_event)
    return replace(run, progress=replace(run.progress, leader=leader, workers=(), phase="scanning heap"))


@pytest.mark.parametrize(("seconds", "expected"), [(14, []), (15, ["stalled_vacuum"])])
def test_a_stall_is_reported_after_15_seconds_even_on_a_table_that_is_not_due(seconds, expected):
    diagnosis = diagnosed(table(), running=[stalled(seconds, "BufferPin:BufferPin")])
    assert (rules(diagnosis), diagnosis.outcomes.verdict_of(ID).kind) == (expected, "stalled")


@pytest.mark.parametrize(("began_s_ago", "pids"), [([60], [10]), ([60, 5], [10]), ([60, 50], []), ([], [])])
def test_a_session_is_offered_for_ending_only_if_no_other_can_have_the_pin(began_s_ago, pids):
    locks = [lock(pid=10 + n, mode="AccessShareLock", transaction_at=ago(s)) for n, s in enumerate(began_s_ago)]
    running = [stalled(20, "BufferPin:BufferPin")]
    [finding] = diagnosed(table(), running=running, activity=activity(table_locks=tuple(locks))).findings
    assert ([clearance.pid for clearance in finding.clearances], bool(finding.missing_evidence)) == (pids, not pids)


def test_a_vacuum_that_stalls_on_a_lock_is_listed_under_its_lock_chain():
    wait = WaitingLock(1, "RowExclusiveLock", KEY.beside(100), ago(20), (7,))
    state = activity(autovacuum_worker(1), session(7), waits=(wait,))
    diagnosis = diagnosed(table(), running=[stalled(20, "Lock:relation")], activity=state)
    assert (rules(diagnosis), diagnosis.findings[0].table_count) == (["lock_chain"], 1)


def test_a_stall_with_no_wait_says_what_was_ruled_out():
    [finding] = diagnosed(table(), running=[stalled(60, None)]).findings
    assert (finding.rule, len(finding.ruled_out)) == ("stalled_vacuum", 2)


def uncleaned(for_s=PERSISTENT_S, certain=True, **changes):
    in_vain = VacuumsInVain(since=ago(for_s + 1), vacuums=5, certain=certain, changes_before=0)
    return due(0, **{"dead_rows": 10_000, "vacuumed_s_ago": 1} | changes, in_vain=in_vain)


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (uncleaned(), ["futile_vacuum"]),
        (uncleaned(PERSISTENT_S - 1), []),
        (uncleaned(certain=False), []),
        (uncleaned(dead_rows=9999), []),
        (uncleaned(dead_rows=0, forced=True), ["futile_vacuum"]),
    ],
)
def test_vacuums_that_leave_a_table_due_with_no_find_cause_are_a_finding(facts, expected):
    assert rules(diagnosed(facts)) == expected


def test_a_held_horizon_adds_up_its_tables_and_is_given_time_after_its_release():
    tables = [uncleaned(oid=1, dead_rows=5000), uncleaned(oid=2, dead_rows=5000, forced=True)]
    held = diagnosed(*tables, activity=activity(session(xid_age=5, seconds=PERSISTENT_S)))
    assert (rules(held), held.findings[0].table_count) == (["held_horizon"], 2)
    assert rules(diagnosed(*tables, previous=held)) == []


def watch_readers(lags_s, facts):
    """Takes a snapshot each minute, up to now. In each, a new reader is the oldest."""
    diagnosis = None
    for number, lag_s in enumerate(lags_s):
        s_ago = 60 * (len(lags_s) - 1 - number)
        reader = session(100 + number, seconds=s_ago + lag_s, xmin=NEXT_XID - 50)
        diagnosis = diagnosed(
            facts if s_ago == 0 else table(), activity=activity(reader, at=ago(s_ago)), previous=diagnosis
        )
    return diagnosis


@pytest.mark.parametrize(
    ("lags_s", "facts", "expected"),
    [
        ([120, 180] * 3, uncleaned(certain=False), ["trailing_horizon"]),
        ([180] * 5, uncleaned(), []),
        ([180, 180, 59, 180, 180, 180], uncleaned(), []),
        ([180] * 6, uncleaned(dead_rows=9999), []),
        ([180] * 6, due(0, dead_rows=10_000, vacuumed_s_ago=1), []),
        ([400] * 20, uncleaned(), ["trailing_horizon"]),
        ([180] * 20 + [400], uncleaned(), ["held_horizon"]),
    ],
    ids=[
        "trails",
        "too brief",
        "caught up once",
        "few rows",
        "cleaned and due again",
        "long readers in turn",
        "one is stuck",
    ],
)
def test_a_horizon_that_never_catches_up_is_reported_if_vacuums_leave_many_rows(lags_s, facts, expected):
    assert rules(watch_readers(lags_s, facts)) == expected


@pytest.mark.parametrize(("readers", "expected"), [(2, ["trailing_horizon"]), (1, [])])
def test_at_a_first_look_overlapping_readers_and_a_mostly_dead_table_are_enough(readers, expected):
    facts = due(0, dead_rows=42_005, vacuumed_s_ago=30)
    facts = replace(facts, needs=replace(facts.needs, mostly_dead=True))
    state = activity(*(session(n, seconds=180 - 60 * n, xmin=NEXT_XID - 50 + n) for n in range(readers)))
    assert rules(diagnose(server(facts, activity=state, previous=StoredOutcomes()), None, [], 0)) == expected


def disabled(*oids):
    return [table(f"t{oid}", oid=oid, dead_rows=300_000, autovacuum_off=DISABLED) for oid in oids]


def test_a_finding_for_many_tables_keeps_its_id_while_they_are_fixed():
    many = diagnosed(*disabled(1, 2))
    [finding] = many.findings
    assert (finding.fix_each_table, finding.sql.count("ALTER TABLE")) == (True, 2)
    assert [one.id for one in diagnosed(*disabled(2), previous=many).findings] == [finding.id]


def test_a_snooze_of_one_table_covers_that_table_and_no_other():
    snooze = Snooze("autovacuum_off-5-1", "warning", "staging", ago(-60), "dba")
    findings = diagnosed(*disabled(1, 2, 3), snoozed={snooze.finding_id}).findings
    assert sorted((finding.table_count, bool(snooze_of(finding, [snooze]))) for finding in findings) == [
        (1, True),
        (2, False),
    ]


def test_the_same_option_in_two_databases_is_two_findings_since_their_sql_runs_in_each():
    other = table(key=TableKey(6, 1), dead_rows=300_000, autovacuum_off=DISABLED)
    assert rules(diagnosed(*disabled(1), other)) == ["autovacuum_off"] * 2
