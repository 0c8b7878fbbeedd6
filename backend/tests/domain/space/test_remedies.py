import pytest

from pgvac.domain.problems import Reason
from pgvac.domain.space.remedies import remedies_for
from pgvac.domain.space.space import Heap, IndexSpace

MB = 1 << 20


def heap(size=100 * MB, dead=0, reusable=0, doubt=None):
    return Heap(False, size, dead, reusable, exact=False, doubt=doubt)


def index(size=100 * MB, bloat=0):
    return IndexSpace("i", "btree", size, bloat, exact=False, doubt=None)


@pytest.mark.parametrize(
    ("table_space", "index_space", "actions"),
    [
        (heap(dead=10 * MB - 1), index(), []),
        (heap(dead=10 * MB), index(), ["vacuum"]),
        (heap(reusable=50 * MB - 1), index(), []),
        (heap(reusable=50 * MB), index(), ["rewrite"]),
        (heap(dead=25 * MB, reusable=25 * MB), index(), ["vacuum", "rewrite"]),
        (heap(), index(bloat=40 * MB - 1), []),
        (heap(), index(bloat=40 * MB), ["reindex"]),
        (heap(size=MB, dead=MB - 1), index(size=MB, bloat=MB - 1), []),
        (heap(size=MB, dead=MB), index(size=MB, bloat=MB), ["vacuum", "reindex", "rewrite"]),
        (heap(dead=None, reusable=None), index(bloat=None), []),
    ],
)
def test_a_remedy_is_offered_only_where_it_frees_enough(table_space, index_space, actions):
    assert [remedy.action for remedy in remedies_for("s", "t", [table_space], [index_space], ())] == actions


def test_a_rewrite_needs_disk_for_the_live_part_of_the_table_and_its_indexes():
    [rewrite] = remedies_for("s", "t", [heap(reusable=70 * MB)], [index(bloat=10 * MB)], ())
    assert rewrite.disk_bytes == (30 + 90) * MB


def test_no_job_is_offered_for_an_index_that_cannot_be_rebuilt_concurrently():
    [concurrent], [blocking] = (remedies_for("s", "t", [], [index(bloat=50 * MB)], names) for names in ((), ["i"]))
    assert (concurrent.index, "CONCURRENTLY" in concurrent.sql) == ("i", True)
    assert (blocking.index, "CONCURRENTLY" in blocking.sql, "writes and most reads wait" in blocking.lock) == (
        None,
        False,
        True,
    )


def test_the_vacuums_of_a_parent_leave_its_children_alone():
    remedies = remedies_for("s", "t", [heap(dead=60 * MB)], [], (), only=True)
    assert [(remedy.only, ") ONLY " in remedy.sql) for remedy in remedies] == [(True, True)] * 2


@pytest.mark.parametrize("doubt", [None, Reason("The rows are wide.", None)])
def test_a_rewrite_warns_when_its_figure_is_unreliable(doubt):
    [rewrite] = remedies_for("s", "t", [heap(reusable=70 * MB, doubt=doubt)], [], ())
    assert ("unreliable" in rewrite.detail) is (doubt is not None)
