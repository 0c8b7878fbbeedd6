from dataclasses import replace

import pytest

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import ChunkChange, ExpiryProgress
from pgvac.domain.problems import Reason
from pgvac.domain.tables.tables import TableRef
from tests.support.changes import change, settings_change
from tests.support.values import at

END = at(100)
CHUNK = TableRef("1-9", "_timescaledb_internal", "chunk_1")


def temporary(second, *names, **fields):
    """Returns a change that set these unset reloptions to the text of `second`, until END."""
    return change(second, dict.fromkeys(names), dict.fromkeys(names, str(second)), **{"expires_at": END} | fields)


def due(newest_first, now=END):
    return {due.change.id: due.names for due in expiry.due_values(newest_first, now)}


def test_a_change_is_due_from_its_time_and_not_before():
    assert due([temporary(1, "x")], at(99.999)) == {}
    assert due([temporary(1, "x")]) == {"1": ("x",)}


def test_only_the_overwritten_value_waits_for_a_later_temporary_change():
    assert due([temporary(2, "x", expires_at=at(200)), temporary(1, "x", "y")]) == {"1": ("y",)}
    assert due([temporary(2, "x"), temporary(1, "x")]) == {"2": ("x",)}


def test_a_value_that_has_ended_neither_falls_due_nor_holds_up_an_earlier_change():
    later = temporary(2, "x", "y", expiry_progress=ExpiryProgress(ended=("x",)))
    assert due([later, temporary(1, "x")]) == {"2": ("y",), "1": ("x",)}


def test_changes_to_other_tables_and_to_the_server_do_not_wait_for_each_other():
    namesake = temporary(2, "x", table=TableRef("1-3", "public", "orders"))
    server = [settings_change(second, {"x": None}, {"x": "1"}, expires_at=END) for second in (4, 3)]
    assert list(due([*server, namesake, temporary(1, "x")])) == ["4", "2", "1"]


@pytest.mark.parametrize("chunk_id", [CHUNK.id, "7-7"], ids=["same id", "restored"])
def test_a_chunks_change_waits_for_the_later_change_to_its_hypertable(chunk_id):
    hypertable = temporary(2, "x", chunks=(ChunkChange(CHUNK, {"x": "1"}, {"x": "2"}),))
    assert list(due([hypertable, temporary(1, "x", table=replace(CHUNK, id=chunk_id))])) == ["2"]


def test_an_expiry_is_late_after_a_minute_or_a_failed_attempt():
    untried, failed = temporary(1, "x"), temporary(1, "x", expiry_progress=ExpiryProgress(error=Reason("No.", None)))
    assert [len(expiry.late_values([untried], at(second))) for second in (160, 161)] == [0, 1]
    assert [len(expiry.late_values([failed], at(second))) for second in (99, 100)] == [0, 1]


def plan_for(server_values, **progress):
    made = temporary(1, *server_values, expiry_progress=ExpiryProgress(**progress))
    return expiry.plan_expiry(
        expiry.DueChange(made, tuple(server_values)), lambda name, text: server_values[name] == text
    )


def test_an_expiry_reverts_only_what_still_has_the_temporary_value():
    plan = plan_for({"x": "1", "y": None, "z": "7"})
    assert (plan.revert, plan.already_back, plan.edited, plan.ending) == ({"x": None}, ("y",), ("z",), ["x", "y"])
    assert plan.note.startswith("The old value of y was already back. Someone has changed z since")
    assert plan_for({"x": "1"}).note is None


@pytest.mark.parametrize("progress", [{"edited": ("x", "y")}, {"returned": True}])
def test_a_value_that_was_edited_or_restored_is_never_written_but_can_still_end(progress):
    plan = plan_for({"x": "1", "y": None}, **progress)
    assert (plan.revert, plan.already_back, plan.edited) == ({}, ("y",), ("x",))


def test_a_change_stops_expiring_once_its_last_value_has_ended():
    made = temporary(1, "x", "y", expiry_progress=ExpiryProgress(error=Reason("No.", None)))
    half = expiry.with_values_ended(made, ["x", "other"])
    assert (half.expires_at, half.expiring, half.old_values) == (END, ["y"], {"y": None})
    ended = expiry.with_values_ended(half, ["y"])
    assert (ended.expires_at, ended.expiry_progress) == (None, ExpiryProgress(ended=("x", "y")))


def test_a_permanent_write_ends_only_the_expiry_of_its_own_values():
    [affected] = expiry.made_permanent([temporary(2, "z"), temporary(1, "x", "y")], ["x"], None)
    assert (affected.id, affected.expiring) == ("1", ["y"])


def test_undoing_a_temporary_change_leaves_the_earlier_one_to_expire():
    others = [temporary(3, "x"), temporary(1, "x")]
    assert [made.id for made in expiry.made_permanent(others, ["x"], temporary(2, "x"))] == ["3"]
    assert [made.id for made in expiry.made_permanent(others, ["x"], temporary(2, "x", expires_at=None))] == ["3", "1"]


def test_only_the_newest_change_that_is_repeated_in_full_takes_a_new_expiry():
    def extended(newest_first, *names):
        return [made.id for made in expiry.repeated_in_full(newest_first, names)]

    assert extended([temporary(1, "x", "y")], "x", "y") == ["1"]
    assert extended([temporary(1, "x", "y")], "x") == []
    assert extended([temporary(2, "x"), temporary(1, "x")], "x") == ["2"]
    assert extended([temporary(1, "x", expiry_progress=ExpiryProgress(edited=("x",)))], "x") == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [({"x": "1", "y": "1"}, True), ({"x": None, "y": None}, False), ({"x": "1", "y": None}, None), ({"x": "7"}, None)],
)
def test_an_unconfirmed_change_is_settled_only_if_all_values_agree(values, expected):
    assert expiry.took_effect(temporary(1, "x", "y"), values) is expected


def test_keeping_a_batch_names_its_tables_and_only_the_values_that_had_not_ended():
    ended_x = ExpiryProgress(ended=("x",))
    kept = [temporary(2, "x", "y", table=CHUNK, expiry_progress=ended_x), temporary(1, "z")]
    assert expiry.summary_of_keeping(kept) == (
        "Keep the temporary change that ada made at 2026-01-01 00:00:01 UTC"
        " to shop / _timescaledb_internal.chunk_1, shop / public.orders: Set y to 2, set z to 1"
    )


def test_keeping_a_server_setting_gives_its_value_with_its_unit():
    kept = settings_change(1, {"autovacuum_work_mem": None}, {"autovacuum_work_mem": "2048"})
    assert expiry.summary_of_keeping([kept]).endswith("to the server's settings: Set autovacuum_work_mem to 2MB")
