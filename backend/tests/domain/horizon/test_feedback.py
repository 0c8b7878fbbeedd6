from dataclasses import replace

import pytest

from pgvac.domain.horizon.feedback import cost_of_no_feedback, trace_holds
from pgvac.domain.horizon.xmin_horizon import advance_without, find_holders
from tests.support.activity import activity_after, backend, slot, snapshot
from tests.support.topology import STREAMING, instance, links_of, receiver, sender


def walsender(pid, xmin):
    return backend(pid, database_oid=None, database=None, type="walsender", application="walreceiver", xmin=xmin)


def on_standby(*backends, **changes):
    return activity_after(snapshot(60, *backends, standby=True, **changes))


def traced(upstream_snapshot, instances, **standby_activities):
    activity = activity_after(upstream_snapshot)
    return replace(activity, traced_holds=trace_holds(activity, links_of(*instances), standby_activities))


def holder_through_one_standby(activity, status=STREAMING, sender_started=0):
    instances = instance("p", sender(1, sender_started)), instance("s", receiver(), status=status)
    [holder] = find_holders(traced(snapshot(60, walsender(1, 500)), instances, **({"s": activity} if activity else {})))
    return holder


def targets(holder):
    return [(clearance.server_id, clearance.pid or clearance.name) for clearance in holder.clearances]


def test_a_query_is_described_and_released_on_its_standby_while_the_holder_keeps_the_local_pid():
    holder = holder_through_one_standby(on_standby(backend(77, xmin=500, application="report"), backend(78, xmin=501)))
    assert (holder.label, holder.pid, holder.query) == ("pid 77 (report) on standby s", 1, "SELECT 1")
    assert targets(holder) == [("s", 77), ("s", 77)]


@pytest.mark.parametrize(
    ("activity", "status", "label", "words"),
    [
        (None, STREAMING, "standby s", "cannot read standby s"),
        (on_standby(backend(77, xmin=501)), STREAMING, "standby s", "Nothing on standby s holds"),
        (on_standby(backend(77, xmin=500)), replace(STREAMING, sends_feedback=False), "standby s", "feedback off"),
        (on_standby(backend(77, xmin=500)), replace(STREAMING, replay_xmin=500), "standby s", "is behind"),
        (on_standby(), replace(STREAMING, replay_xmin=500, apply_delay_s=7200), "replay on standby s", "2 h late"),
        (on_standby(walsender(9, 500)), STREAMING, "standby walreceiver behind standby s", "Monitor it"),
    ],
)
def test_no_query_is_blamed_unless_it_is_the_cause(activity, status, label, words):
    holder = holder_through_one_standby(activity, status)
    assert (holder.label, holder.clearances, holder.query) == (label, (), None)
    assert words in holder.fix


def test_a_standby_that_only_its_name_ties_to_the_walsender_is_a_possibility_and_no_target():
    holder = holder_through_one_standby(on_standby(backend(77, xmin=500)), sender_started=500)
    assert (holder.label, holder.clearances, holder.sql) == ("standby walreceiver (possibly s)", (), None)
    assert "pid 77 on standby s, or a standby that pgvac does not monitor" in holder.fix


@pytest.mark.parametrize(
    ("second_xmin", "activities", "labels"),
    [
        (600, {"a": 600, "b": 500}, ["pid 77 on standby b", "pid 77 on standby a"]),
        (500, {"a": 500, "b": 500}, ["standby walreceiver (possibly a or b)"] * 2),
        (500, {"a": 500}, ["standby walreceiver (possibly a or b)"] * 2),
        (600, {"a": 600}, ["standby walreceiver (possibly b)", "pid 77 on standby a"]),
    ],
)
def test_standbys_that_connected_together_are_told_apart_only_by_different_xmins(second_xmin, activities, labels):
    instances = instance("p", sender(1), sender(2)), instance("a", receiver()), instance("b", receiver())
    readable = {name: on_standby(backend(77, xmin=xmin)) for name, xmin in activities.items()}
    holders = find_holders(traced(snapshot(60, walsender(1, 500), walsender(2, second_xmin)), instances, **readable))
    assert [holder.label for holder in holders] == labels
    assert [bool(holder.clearances) for holder in holders] == ["possibly" not in label for label in labels]


def test_a_slots_xmin_and_catalog_xmin_are_traced_apart():
    kept = slot("kept", logical=False, active_pid=1, xmin=500, catalog_xmin=400)
    instances = instance("p", sender(1, slot="kept")), instance("s", receiver(slot="kept"))
    standby = on_standby(backend(77, xmin=500), slots=(slot("decoder", catalog_xmin=400),))
    catalogs, tables = find_holders(traced(snapshot(60, slots=(kept,)), instances, s=standby))
    assert (catalogs.label, targets(catalogs)) == ("replication slot decoder on standby s", [("s", "decoder")])
    assert "logical slots are then invalidated" in catalogs.fix
    assert (tables.label, tables.name) == ("pid 77 on standby s", "kept")


@pytest.mark.parametrize(("next_xmin", "gain"), [(500, 0), (700, 200)])
def test_the_gain_ends_at_the_next_holder_on_the_standby(next_xmin, gain):
    instances = instance("p", sender(1)), instance("s", receiver())
    standby = on_standby(backend(77, xmin=500), backend(78, began=5, xmin=next_xmin))
    activity = traced(snapshot(60, walsender(1, 500)), instances, s=standby)
    [holder], [trace] = find_holders(activity), activity.traced_holds.values()
    assert advance_without(holder, [holder], activity.snapshot, trace.next_hold).xids == gain
    assert ("1 other holder on s must be released too" in holder.fix) == (gain == 0)


@pytest.mark.parametrize(("delay_s", "words"), [(30, "up to 30 s"), (0, "at once"), (None, "waits without limit")])
def test_the_cost_of_turning_feedback_off_depends_on_the_standbys_delay(delay_s, words):
    assert words in cost_of_no_feedback("s", replace(STREAMING, max_streaming_delay_s=delay_s), for_catalogs=False)
