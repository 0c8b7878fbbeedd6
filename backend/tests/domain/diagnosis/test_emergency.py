from dataclasses import replace

import pytest

from pgvac.domain.diagnosis import emergency
from pgvac.domain.diagnosis.emergency import AgedRelation, Ages
from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.tables.tables import TableRef
from tests.support.activity import activity_after, backend, snapshot

MAX_AGES = Ages(200_000_000, 400_000_000)
NEXT_XID = 2_000_000_000


def relation(name="t", schema="public", **changes):
    default = AgedRelation(
        table=TableRef("1-2", schema, name),
        database="app",
        shared=False,
        temporary=False,
        xid_age=0,
        multixact_age=0,
        size_bytes=0,
        indexed=True,
        allowed=True,
    )
    return replace(default, **changes)


def holders_aged(*xid_ages):
    sessions = [backend(pid, xid=NEXT_XID - age) for pid, age in enumerate(xid_ages, start=1)]
    return emergency.holders_to_release(activity_after(snapshot(0, *sessions, next_xid=NEXT_XID)))


def names(relations):
    return [relation.table.name for relation in relations]


def test_either_age_past_its_limit_needs_freezing():
    assert not MAX_AGES.exceeds(MAX_AGES)
    assert Ages(200_000_001, 0).exceeds(MAX_AGES)
    assert Ages(0, 400_000_001).exceeds(MAX_AGES)


@pytest.mark.parametrize(
    ("ages", "counter"),
    [(Ages(STOP_AGE - 1, STOP_AGE - 1), None), (Ages(STOP_AGE, STOP_AGE), "xids"), (Ages(0, STOP_AGE), "multixacts")],
)
def test_the_server_refuses_the_counter_that_has_reached_the_stop_age(ages, counter):
    assert emergency.refused_counter(ages) == counter


def test_only_holders_older_than_freeze_max_age_must_be_released():
    assert [holder.pid for holder in holders_aged(200_000_000, 200_000_001)] == [2]


@pytest.mark.parametrize(
    ("holder_age", "multixact_age", "refused"),
    [(990_000_000, 400_000_000, True), (989_999_999, 0, False), (990_000_000, 400_000_001, False)],
)
def test_freezing_is_refused_while_a_holder_has_the_oldest_xid(holder_age, multixact_age, refused):
    obstacle = emergency.why_not_start(Ages(10**9, multixact_age), MAX_AGES, holders_aged(holder_age), [relation()])
    assert "pid 1 holds back" in obstacle.detail if refused else obstacle is None


def test_freezing_needs_a_relation_that_the_role_may_vacuum():
    def obstacle(*relations):
        return emergency.why_not_start(Ages(10**9, 0), MAX_AGES, [], relations)

    assert "No relation" in obstacle().detail
    assert "superuser" in obstacle(relation(allowed=False)).hint
    assert obstacle(relation(allowed=False), relation()) is None


def test_the_oldest_come_first_and_only_multixacts_count_while_members_are_short():
    relations = [
        relation("large", xid_age=9, size_bytes=2),
        relation("multixacts", multixact_age=5),
        relation("small", xid_age=9, size_bytes=1),
    ]
    assert names(emergency.oldest_first(relations, MAX_AGES)) == ["small", "large", "multixacts"]
    assert names(emergency.oldest_first(relations, Ages(200_000_000, 0))) == ["multixacts", "small", "large"]


def test_only_user_tables_with_indexes_are_vacuumed_again():
    others = relation(indexed=False), relation(allowed=False), relation(schema="pg_catalog")
    assert names(emergency.needing_follow_up([relation("indexed"), *others])) == ["indexed"]


def test_the_follow_up_does_not_truncate_on_a_server_that_refuses_xids():
    assert [emergency.follow_up_options(Ages(age, 0)).truncate for age in (STOP_AGE - 1, STOP_AGE)] == [None, False]
