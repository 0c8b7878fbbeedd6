import pytest

from pgvac.domain.diagnosis.findings import wraparound
from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon.activity import MEMBERS_DANGER, DatabaseAge
from tests.support.diagnosis_facts import DAY_S, activity, server, session, severities, table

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


def test_the_sql_vacuums_the_tables_that_are_nine_tenths_as_old_as_the_server():
    finding = fix_for(table("old", oid=1, xid_age=360_000_000), table("newer", oid=2, xid_age=359_999_999))
    assert finding.database == "app"
    assert finding.sql.startswith("SET vacuum_cost_delay = 0;")
    assert finding.sql.endswith('TRUNCATE false, VERBOSE, SKIP_LOCKED) ONLY "public"."old";')


def test_an_old_temporary_table_must_be_dropped():
    finding = fix_for(table(xid_age=BEHIND), table("scratch", oid=2, xid_age=BEHIND - 1, persistence="temporary"))
    assert finding.sql == 'DROP TABLE "public"."scratch";'


@pytest.mark.parametrize(("connectable", "words"), [(True, "Run VACUUM in database other"), (False, "only autovacuum")])
def test_a_database_whose_tables_are_unknown_is_named(connectable, words):
    finding = fix_for(state=activity(databases=(DatabaseAge(9, "other", connectable, BEHIND, 0),)))
    assert (words in finding.fix, finding.sql) == (True, None)


def test_member_space_with_no_known_table_names_no_database():
    assert "None" not in fix_for(state=activity(members=MEMBERS_DANGER)).fix
