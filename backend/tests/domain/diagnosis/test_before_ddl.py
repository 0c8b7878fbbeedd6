import pytest

from pgvac.domain.diagnosis import before_ddl
from pgvac.domain.horizon.activity import MEMBERS_DANGER
from tests.support.diagnosis_facts import KEY, activity, autovacuum_worker, table


def blocked(facts, state=None):
    return bool(list(before_ddl.find([facts], state or activity())))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"xid_age": 190_000_000}, True),
        ({"xid_age": 189_999_999}, False),
        ({"multixact_age": 380_000_000}, True),
        ({"multixact_age": 379_999_999}, False),
        ({"xid_age": 95_000, "reloptions": {"autovacuum_freeze_max_age": "100000"}}, True),
        ({"xid_age": 190_000_000, "kind": "partitioned"}, False),
    ],
)
def test_a_vacuum_is_nearly_due_at_95_percent_of_its_age(changes, expected):
    assert blocked(table(**changes)) == expected


@pytest.mark.parametrize(("xid_age", "expected"), [(164_000_001, True), (164_000_000, False)])
def test_a_vacuum_is_nearly_due_within_an_hour_at_the_current_rate(xid_age, expected):
    assert blocked(table(xid_age=xid_age), activity(xids_per_second=10_000)) == expected


@pytest.mark.parametrize(("multixact_age", "expected"), [(1, True), (0, False)])
def test_while_member_space_is_short_any_multixact_age_is_due(multixact_age, expected):
    assert blocked(table(multixact_age=multixact_age), activity(multixact_age=500, members=MEMBERS_DANGER)) == expected


@pytest.mark.parametrize(
    ("anti_wraparound", "oid", "expected"), [(True, KEY.oid, True), (False, KEY.oid, False), (True, 2, False)]
)
def test_only_a_running_anti_wraparound_vacuum_of_the_same_table_blocks(anti_wraparound, oid, expected):
    assert blocked(table(oid=oid), activity(autovacuum_worker(anti_wraparound=anti_wraparound))) == expected
