from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings import wraparound
from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon.activity import MEMBERS_DANGER, DatabaseAge
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.tables.tables import OldTemporaryTable, TableRef
from tests.support.diagnosis_facts import DAY_S, activity, autovacuum, server, session, severities, table

BEHIND = 400_000_000


def fix_for(*tables, state=None):
    [finding] = wraparound.find(server(*tables, activity=state or activity(xid_age=BEHIND)))
    return finding


@pytest.mark.parametrize(
    ("counters", "expected"),
    [
        ({"xid_age": 300_000_000}, []),
        ({"xid_age": 300_000_001}, ["warning"]),
        ({"xid_age": 1_600_000_000}, ["warning"]),
        ({"xid_age": 1_600_000_001}, ["critical"]),
        ({"xid_age": STOP_AGE}, ["critical"]),
        ({"xid_age": STOP_AGE - 3 * DAY_S * 4000, "xids_per_second": 4000}, ["warning"]),
        ({"xid_age": STOP_AGE - 3 * DAY_S * 4000 + 1, "xids_per_second": 4000}, ["critical"]),
        ({"multixact_age": 600_000_001}, ["warning"]),
        ({"members": MEMBERS_DANGER - 1}, ["warning"]),
        ({"members": MEMBERS_DANGER}, ["critical"]),
        ({"members": None}, []),
    ],
)
def test_being_behind_is_a_warning_until_the_failsafe_or_the_last_three_days(counters, expected):
    assert severities(wraparound, server(activity=activity(**counters))) == expected


@pytest.mark.parametrize(("freeze_seconds", "expected"), [(5000, []), (5001, ["critical"])])
def test_a_routine_age_is_critical_if_freezing_needs_over_half_of_the_time_left(freeze_seconds, expected):
    age = STOP_AGE - 10_000 * 190_000
    state = activity(xid_age=age, xids_per_second=190_000)
    assert severities(wraparound, server(table(xid_age=age), activity=state, freeze_seconds=freeze_seconds)) == expected


@pytest.mark.parametrize(("holder_age", "released_first"), [(300_000_001, True), (300_000_000, False)])
def test_a_holder_of_over_half_the_servers_age_must_be_released_first(holder_age, released_first):
    finding = fix_for(table(xid_age=600_000_000), state=activity(session(xid_age=holder_age), xid_age=600_000_000))
    assert (finding.fix.startswith("First release"), "VACUUM" not in finding.sql) == (released_first, released_first)
    [freezing] = [sentence for sentence in finding.evidence if "utovacuum needs about" in sentence]
    assert freezing.startswith("Once the xmin horizon is released") == released_first


def test_the_sql_vacuums_the_tables_that_are_nine_tenths_as_old_as_the_server():
    finding = fix_for(table("old", oid=1, xid_age=360_000_000), table("newer", oid=2, xid_age=359_999_999))
    assert finding.database == "app"
    assert finding.sql.startswith("SET vacuum_cost_delay = 0;")
    assert finding.sql.endswith('TRUNCATE false, VERBOSE, SKIP_LOCKED) ONLY "public"."old";')


def with_temporary_table(age, database_age=None, pids=(77,)):
    facts = table(xid_age=database_age or 1000)
    old = OldTemporaryTable(TableRef("5-2", "pg_temp_3", "scratch"), "app", age, 0, pids)
    facts = replace(facts, reading=replace(facts.reading, old_temporary_tables=(old,)))
    return list(wraparound.find(server(facts, activity=activity(xid_age=database_age or age))))


def test_a_temporary_table_is_a_finding_as_soon_as_it_keeps_its_database_past_the_maximum_age():
    [finding] = with_temporary_table(200_000_001)
    assert (finding.severity, finding.title) == ("warning", "A temporary table keeps database app from being frozen")
    assert (finding.clearances, finding.sql) == ((Clearance("disconnect", 77),), 'DROP TABLE "pg_temp_3"."scratch";')
    assert "belongs to pid 77" in " ".join(finding.evidence)
    assert with_temporary_table(200_000_001, database_age=200_000_000) == []


@pytest.mark.parametrize(("age", "pids"), [(BEHIND, (77, 78)), (BEHIND, ()), (STOP_AGE, (77,))])
def test_no_session_is_ended_if_the_owner_is_uncertain_or_the_drop_would_get_no_xid(age, pids):
    [finding] = with_temporary_table(age, pids=pids)
    assert (finding.clearances, "single-user" in finding.fix) == ((), age == STOP_AGE)


def test_a_temporary_table_that_is_much_younger_than_the_server_is_only_evidence():
    [finding] = with_temporary_table(210_000_000, database_age=BEHIND)
    assert ("VACUUM" in finding.sql, "pid 77" in " ".join(finding.evidence)) == (True, True)


def test_no_vacuum_is_offered_that_would_skip_the_table():
    running = autovacuum(ended_s_ago=None)
    facts = server(table(xid_age=BEHIND), activity=activity(xid_age=BEHIND), running=[running])
    [oldest] = facts.wraparound.oldest_by_xid
    facts = replace(facts, wraparound=replace(facts.wraparound, oldest_by_xid=(replace(oldest, running=True),)))
    [finding] = wraparound.find(facts)
    assert (finding.sql, "takes over" in finding.fix) == (None, True)
    assert "An autovacuum (pid 1) is working on public.t" in " ".join(finding.evidence)


def test_a_database_that_is_older_than_its_tables_needs_any_vacuum():
    assert fix_for(table()).sql.endswith('"pg_catalog"."pg_am";')


@pytest.mark.parametrize(("connectable", "words"), [(True, "Run VACUUM in database other"), (False, "only autovacuum")])
def test_a_database_whose_tables_are_unknown_is_named(connectable, words):
    finding = fix_for(state=activity(databases=(DatabaseAge(9, "other", connectable, BEHIND, 0),)))
    assert (words in finding.fix, finding.sql) == (True, None)


def test_member_space_names_the_database_with_the_oldest_multixacts():
    databases = DatabaseAge(8, "xids", True, 9000, 10), DatabaseAge(9, "multixacts", True, 10, 9000)
    finding = fix_for(state=activity(members=MEMBERS_DANGER, databases=databases))
    assert (finding.database, "in database multixacts" in finding.fix) == ("multixacts", True)
