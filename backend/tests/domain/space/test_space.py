import math

import pytest

from pgvac.domain.space.space import ColumnStatistics, estimate_btree, estimate_heap, measured_btree, measured_heap

PAGE = 8192
INT4 = ColumnStatistics(width=4, null_fraction=0, n_distinct=-1, align=4, variable_length=False)
INT8 = ColumnStatistics(width=8, null_fraction=0, n_distinct=-1, align=8, variable_length=False)
BOOL = ColumnStatistics(width=1, null_fraction=0, n_distinct=2, align=1, variable_length=False)
# PostgreSQL fits this many rows of one int column on a page, and this many int keys on a new B-tree leaf page.
INT_ROWS_PER_PAGE, INT_KEYS_PER_LEAF = 226, 366


def heap(pages, live_rows, dead_rows=0, columns=(INT4,), fillfactor=100):
    return estimate_heap(pages * PAGE, live_rows, dead_rows, columns, fillfactor, PAGE, None)


def btree(pages, key, unique=False):
    """The estimate for this index is 101 leaf pages, the metapage and the root."""
    return estimate_btree("i", pages * PAGE, 100 * INT_KEYS_PER_LEAF, [key], unique, 90, PAGE)


@pytest.mark.parametrize(("pages", "reusable_pages"), [(99, 0), (100, 0), (101, 1)])
def test_only_pages_beyond_those_that_the_live_rows_need_are_reusable(pages, reusable_pages):
    assert heap(pages, 100 * INT_ROWS_PER_PAGE).reusable_bytes == reusable_pages * PAGE


def test_space_that_fillfactor_keeps_free_is_not_reusable():
    assert heap(200, 100 * INT_ROWS_PER_PAGE, fillfactor=50).reusable_bytes == 0


def test_alignment_padding_is_not_taken_for_bloat():
    padded, packed = [BOOL, INT8, BOOL, INT8], [INT8, INT8, BOOL, BOOL]
    assert [heap(100, 13_600, columns=columns).reusable_bytes // PAGE for columns in (padded, packed)] == [0, 13]


@pytest.mark.parametrize(("dead_rows", "dead_bytes"), [(None, None), (1000, 36_000), (10**6, 10 * PAGE)])
def test_dead_rows_take_no_more_than_the_space_that_live_rows_leave(dead_rows, dead_bytes):
    estimate = heap(110, 100 * INT_ROWS_PER_PAGE, dead_rows)
    assert (estimate.dead_bytes, estimate.reusable_bytes) == (dead_bytes, 10 * PAGE - (dead_bytes or 0))


@pytest.mark.parametrize(("width", "doubted"), [(990, False), (1000, True)])
def test_the_estimate_is_unreliable_for_rows_wider_than_an_eighth_of_a_page(width, doubted):
    text = ColumnStatistics(width, null_fraction=0, n_distinct=-1, align=4, variable_length=True)
    assert (heap(100, 100, columns=[text]).doubt is not None) is doubted


def test_a_b_tree_of_distinct_keys_is_bloated_by_its_extra_pages():
    assert [(index.bloat_bytes, index.doubt) for index in (btree(103, INT4), btree(153, INT4))] == [
        (0, None),
        (50 * PAGE, None),
    ]


def test_a_b_tree_with_equal_keys_is_never_called_free_of_bloat():
    compact, bloated = btree(30, BOOL), btree(153, BOOL)
    assert (compact.bloat_bytes, bloated.bloat_bytes) == (None, 50 * PAGE)
    assert "deduplication" in bloated.doubt.detail
    assert btree(30, BOOL, unique=True).doubt is None


@pytest.mark.parametrize(("fillfactor", "reusable_bytes"), [(100, 600), (50, 200), (10, 0)])
def test_measured_free_space_excludes_what_fillfactor_keeps(fillfactor, reusable_bytes):
    assert measured_heap(False, 1000, 0, 600, fillfactor, approximate=False).reusable_bytes == reusable_bytes


def test_an_approximate_scan_is_not_called_exact():
    full, approximate = (measured_heap(False, 1000, 0, 0, 100, approximate) for approximate in (False, True))
    assert (full.exact, full.doubt, approximate.exact) == (True, None, False)


@pytest.mark.parametrize(("density", "bloat_pages"), [(90, 0), (45, 99), (math.nan, 200)])
def test_measured_index_bloat_follows_the_leaf_density(density, bloat_pages):
    assert measured_btree("i", 202 * PAGE, 200, density, 90, PAGE).bloat_bytes == bloat_pages * PAGE
