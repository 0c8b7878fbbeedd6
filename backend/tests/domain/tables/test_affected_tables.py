import pytest

from pgvac.domain.tables.affected_tables import AffectedTables, describe_children, needs_only, visits_to_children
from tests.support.values import table

PG_17, PG_18 = 170_005, 180_000
PLAIN = table(1, "t")
PARTITIONED = table(1, "t", kind="partitioned")
INHERITED = table(1, "t", children=(2,))
HYPERTABLE = table(1, "t", children=(2,), hypertable=True)


@pytest.mark.parametrize(
    ("parent", "only", "version", "visits"),
    [
        (PARTITIONED, False, PG_17, 1),
        (PARTITIONED, True, PG_18, 0),
        (INHERITED, False, PG_17, 0),
        (INHERITED, False, PG_18, 1),
        (INHERITED, True, PG_18, 0),
        (HYPERTABLE, False, PG_17, 1),
        (HYPERTABLE, False, PG_18, 2),
        (HYPERTABLE, True, PG_18, 1),
    ],
)
def test_how_often_a_statement_processes_each_child(parent, only, version, visits):
    assert visits_to_children(parent, only, version) == visits


def test_only_is_needed_for_a_parent_from_postgresql_18():
    assert [needs_only(parent, PG_18) for parent in (PLAIN, PARTITIONED, INHERITED)] == [False, True, True]
    assert not needs_only(PARTITIONED, PG_17)


def test_the_note_counts_only_partitions_with_rows_and_marks_a_partial_size():
    children = table(2, "a", size_bytes=8192), table(3, "middle", kind="partitioned"), table(4, "b")
    assert describe_children(AffectedTables(PARTITIONED, children), "vacuums") == (
        "It vacuums the 2 partitions of public.t, at least 8 kB in all: public.a, public.b."
    )


@pytest.mark.parametrize(("count", "ending"), [(5, "public.c4."), (6, "public.c4 and 1 more.")])
def test_the_note_names_five_children_at_most(count, ending):
    children = tuple(table(10 + number, f"c{number}") for number in range(count))
    assert describe_children(AffectedTables(INHERITED, children), "vacuums").endswith(ending)


def test_the_note_warns_of_chunks_that_are_processed_twice():
    chunk = table(2, "chunk")
    once, twice = (AffectedTables(HYPERTABLE, (chunk,), visits) for visits in (1, 2))
    assert ["twice" in describe_children(affected, "vacuums") for affected in (once, twice)] == [False, True]
    assert twice.visited == [HYPERTABLE, chunk, chunk]


def test_a_table_without_children_gets_no_note():
    assert describe_children(AffectedTables(PLAIN), "vacuums") is None
