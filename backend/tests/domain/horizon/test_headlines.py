from dataclasses import replace

import pytest

from pgvac.domain.horizon.headlines import headline_of
from pgvac.domain.horizon.standby_holds import SentFeedback
from pgvac.domain.replication.topology import ServerRef
from tests.support.activity import OTHER_OID, activity_after, backend, slot, snapshot

NEXT_XID = 3_000_000


def headline(*backends, seconds=60, titles=(), is_complete=True, feedback=None, **changes):
    """pgvac first read the server at time 0, when every XID up to NEXT_XID had been assigned."""
    snapshots = [snapshot(time, *backends, next_xid=NEXT_XID, **changes) for time in (0, seconds)]
    activity = replace(activity_after(*snapshots), sent_feedback=feedback)
    return headline_of(activity, activity.snapshot.databases[0], titles, is_complete)


def test_all_is_clear_only_with_no_holder_no_finding_and_nothing_unseen():
    clear = headline()
    assert (clear.summary, clear.brief, clear.clear) == ("Nothing holds back vacuum in app.", "not held back", True)
    unseen = headline(is_complete=False)
    assert (unseen.summary.startswith("pgvac cannot tell"), unseen.brief, unseen.clear) == (True, None, False)
    trailing = headline(titles=["Short queries keep the horizon behind"])
    assert (trailing.summary.startswith("Short queries"), trailing.brief, trailing.clear) == (True, "held back", False)


@pytest.mark.parametrize(
    ("age", "seconds", "named"), [(1_000_001, 1, True), (1_000_000, 299, False), (5, 300, True), (5, 299, False)]
)
def test_a_catalog_xmin_is_named_once_it_is_persistent_or_very_old(age, seconds, named):
    result = headline(seconds=seconds, slots=(slot(catalog_xmin=NEXT_XID - age),))
    assert result.summary.startswith("Replication slot feed has held back vacuum of the system catalogs") == named
    assert (result.brief.startswith("catalogs held back"), result.catalogs_first, result.clear) == (named, named, False)


@pytest.mark.parametrize(("catalog_age", "first"), [(99, "Pid 5"), (101, "Replication slot")])
def test_the_older_of_a_session_and_a_catalog_xmin_comes_first(catalog_age, first):
    slots = (slot(catalog_xmin=NEXT_XID - catalog_age),)
    summary = headline(backend(5, xmin=NEXT_XID - 100), seconds=300, slots=slots).summary
    assert (summary.startswith(first), summary.count("has held back")) == (True, 2)


def test_a_slots_xmin_is_not_said_to_hold_back_only_the_chosen_database():
    summary = headline(slots=(slot(xmin=NEXT_XID - 100),)).summary
    assert summary.startswith("Replication slot feed has held back vacuum in every database")


def test_a_snapshot_is_not_blamed_for_a_transaction_in_another_database():
    sessions = backend(5, database_oid=OTHER_OID, xid=NEXT_XID - 100), backend(6, began=59, xmin=NEXT_XID - 100)
    assert headline(*sessions).summary.startswith("A transaction in another database has held back vacuum in app")


@pytest.mark.parametrize(
    ("feedback", "words"),
    [
        (None, "sending no hot_standby_feedback"),
        (SentFeedback(None), "Pid 5 has held back vacuum on the primary"),
        (SentFeedback(ServerRef("1", "first")), "Pid 5 has held back vacuum on first"),
    ],
)
def test_a_standbys_session_holds_back_vacuum_only_through_feedback(feedback, words):
    assert words in headline(backend(5, xmin=NEXT_XID - 100), standby=True, feedback=feedback).summary
