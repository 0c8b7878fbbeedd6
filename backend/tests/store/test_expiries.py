"""Tests what a later audit row does to a temporary change, in orders that a real server produces only by chance."""

import pytest

from pgvac.domain.changes import expiry
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.tables.tables import TableRef
from pgvac.store.changes import changes
from tests.support.changes import change as audit_row
from tests.support.values import START, at

END = at(3600)
pytestmark = pytest.mark.usefixtures("lease")


def change(second, before, after, state="applied", **fields):
    return audit_row(second, {"x": before}, {"x": after}, state=state, **fields)


def due(do):
    return [due.change.id for due in expiry.due_values(do(changes.expiring, "s"), END)]


def test_a_permanent_change_ends_an_expiry_only_once_it_has_taken_effect_on_that_table(do):
    do(changes.add, change(1, None, "1", expires_at=END))
    do(changes.add, change(2, None, "2", table=TableRef("1-3", "public", "other")))
    for number in (3, 4):
        do(changes.add, change(number, "1", "2", "unconfirmed"))
    do(changes.settle, "3", "failed", Reason("No.", None))
    assert due(do) == ["1"]
    do(changes.settle, "4", "applied", None)
    assert due(do) == []


def test_rows_that_are_confirmed_after_a_change_has_ended_leave_the_earlier_change_to_expire(do):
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


def test_a_filter_takes_more_partitions_than_a_statement_takes_parameters(do):
    do(changes.add, change(1, None, "1"))
    do(changes.add, change(2, None, "1", table=TableRef("2-2", "public", "other")))
    wanted = changes.Filter("s", table_id="1-0", partition_ids=[f"1-{oid}" for oid in range(1, 70_000)])
    assert [row.id for row in do(changes.page, wanted, 9, 0)[0]] == ["1"]
