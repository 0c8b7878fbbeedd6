"""What a later row of the audit trail does to a temporary change, in orders that a server shows only by chance."""

from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.tables.tables import TableRef
from pgvac.store.changes import changes

START = datetime(2026, 1, 1, tzinfo=UTC)
END = START + timedelta(hours=1)
pytestmark = pytest.mark.usefixtures("lease")


def change(number, before, after, state="applied", table="1-1", **fields):
    about = {"server_id": "s", "kind": "reloptions", "actor": "ada", "summary": "", "table": TableRef(table, "s", "t")}
    at = START + timedelta(seconds=number)
    return Change(
        id=str(number), created_at=at, state=state, before={"x": before}, after={"x": after}, **about, **fields
    )


def due(do):
    return [one.change.id for one in expiry.due_values(do(changes.expiring, "s"), END)]


def test_a_permanent_change_ends_an_expiry_only_once_it_has_taken_effect_on_that_table(do):
    do(changes.add, change(1, None, "1", expires_at=END))
    do(changes.add, change(2, None, "2", table="1-2"))
    for number in (3, 4):
        do(changes.add, change(number, "1", "2", "unconfirmed"))
    do(changes.settle, "3", "failed", Reason("No.", None))
    assert due(do) == ["1"]
    do(changes.settle, "4", "applied", None)
    assert due(do) == []


def test_rows_that_are_confirmed_after_a_change_has_ended_leave_the_one_under_it_to_expire(do):
    do(changes.add, change(1, None, "1", expires_at=END))
    do(changes.add, change(2, "1", "2", "unconfirmed", expires_at=END))
    do(changes.add, change(3, "2", "1", "unconfirmed", undoes="2"))
    assert due(do) == ["2"]
    do(changes.add, change(4, "1", "1", "unchanged", undoes="2"))
    for change_id in ("2", "3"):
        do(changes.settle, change_id, "applied", None)
    assert due(do) == ["1"]


def test_of_keeping_a_change_and_undoing_it_only_the_first_succeeds(do):
    kept = do(changes.add, change(1, None, "1", expires_at=END))
    do(changes.keep, "1", START)
    with pytest.raises(Conflict, match="just been kept"):
        do(changes.add, change(2, "1", None, "unconfirmed", undoes="1"), ["x"], kept)

    undone = do(changes.add, change(3, "1", "3", expires_at=END))
    do(changes.add, change(4, "3", "1", "unconfirmed", undoes="3"), ["x"], undone)
    with pytest.raises(Conflict, match="undoing that change"):
        do(changes.keep, "3", START)
    with pytest.raises(Conflict, match="undoing that change"):
        do(changes.add, change(5, "3", "3", "unchanged"))
    assert due(do) == ["3"]
