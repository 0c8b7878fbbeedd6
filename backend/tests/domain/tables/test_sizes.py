from pgvac.domain.tables.sizes import resized
from pgvac.domain.tables.tables import RowCounters
from tests.support.diagnosis_facts import MB, table


def test_the_pages_that_a_table_has_gained_hold_rows_and_cannot_be_skipped():
    grown = resized(table(frozen_share=0.5).table, 400 * MB)
    assert (grown.size_bytes, grown.rows, grown.visible_share, grown.frozen_share) == (400 * MB, 4_000_000, 0.25, 0.125)


def test_a_table_that_was_never_measured_takes_its_rows_from_the_counters():
    measured = resized(table(size_bytes=None, rows=None, counts=RowCounters(70, 70, 0, 0)).table, MB)
    assert (measured.size_bytes, measured.rows, measured.visible_share) == (MB, 70, None)


def test_a_table_that_could_not_be_measured_stays_as_it_is():
    assert resized(table().table, None) == table().table
