import pytest

from pgvac.domain.changes.changes import ChunkChange
from pgvac.domain.changes.chunks import Chunk, chunk_changes, preview_notes
from pgvac.domain.tables.tables import TableRef
from tests.support.changes import TABLE, change

AGE = "autovacuum_freeze_min_age"


def chunk(number, age, table_id=None, has_toast=True):
    ref = TableRef(table_id or f"1-{number}", "internal", f"chunk_{number}")
    return Chunk(ref, (b"", b""), {} if age is None else {AGE: age}, has_toast)


def ages(differing):
    return {entry.table.name: (entry.before[AGE], entry.after[AGE]) for entry in differing}


def test_only_a_chunk_with_a_value_of_its_own_is_recorded():
    differing = chunk_changes([chunk(1, "1"), chunk(2, "7"), chunk(3, None)], {AGE: "1"}, {AGE: "2"}, None)
    assert ages(differing) == {"chunk_2": ("7", "2"), "chunk_3": (None, "2")}


def test_a_chunk_without_toast_does_not_differ_in_a_toast_option():
    name, chunks = f"toast.{AGE}", [chunk(1, None, has_toast=False), chunk(2, None)]
    assert [entry.table.name for entry in chunk_changes(chunks, {name: "1"}, {name: "2"}, None)] == ["chunk_2"]


@pytest.mark.parametrize("table_id", [None, "8-8"], ids=["same id", "restored"])
def test_an_undo_puts_back_each_chunks_own_value_and_spares_one_changed_since(table_id):
    recorded = tuple(ChunkChange(chunk(number, "7").ref, {AGE: "7"}, {AGE: "2"}) for number in (2, 3))
    undone = change(1, {AGE: "1"}, {AGE: "2"}, chunks=recorded)
    chunks = [chunk(1, "2"), chunk(2, "2", table_id), chunk(3, "9"), chunk(4, "9")]
    differing = chunk_changes(chunks, {AGE: "2"}, {AGE: "1"}, undone)
    assert ages(differing) == {"chunk_2": ("2", "7"), "chunk_3": ("9", "9"), "chunk_4": ("9", "9")}


def test_the_preview_counts_the_chunks_and_names_three_that_are_overwritten():
    def notes(overwritten_count):
        differing = chunk_changes([chunk(n, "7") for n in range(overwritten_count)], {AGE: None}, {AGE: "2"}, None)
        return preview_notes(TABLE, 5, differing, {AGE: "2"})

    assert preview_notes(TABLE, 0, [], {AGE: "2"}) == []
    assert notes(0) == ["TimescaleDB also locks and changes the 5 chunks of orders."]
    assert notes(3)[0].endswith(f"chunk_2 has {AGE} = 7.")
    assert notes(4)[0].endswith(f"chunk_2 has {AGE} = 7; and 1 more.")
