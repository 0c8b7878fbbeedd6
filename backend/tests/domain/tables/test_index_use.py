from pgvac.domain.tables.index_use import MIN_TRACKED_BYTES, with_unscanned_since
from tests.support.diagnosis_facts import index, table
from tests.support.values import at


def since_after(*sweeps):
    """Each sweep is a second later, and gives the fields of the table's one index."""
    stored = None
    for second, fields in enumerate(sweeps):
        stored = with_unscanned_since(table(indexes=(index(**{"scans": 0} | fields),)).table, stored, at(second))
    return stored.indexes[0].unscanned_since


def test_the_time_counts_from_the_first_sweep_that_showed_no_scan():
    assert since_after({}, {}, {}) == at(0)


def test_a_scan_ends_it_and_a_reset_or_another_index_starts_it_again():
    assert since_after({}, {"scans": 1}) is None
    assert since_after({}, {"scans": 1}, {}) == at(2)
    assert since_after({}, {"scans": None}, {}) == at(2)
    assert since_after({}, {"oid": 101}) == at(1)


def test_a_small_index_is_not_tracked():
    assert since_after({"size_bytes": MIN_TRACKED_BYTES - 1}, {"size_bytes": MIN_TRACKED_BYTES}) == at(1)
