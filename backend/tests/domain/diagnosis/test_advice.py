import pytest

from pgvac.domain.diagnosis import advice
from tests.support.diagnosis_facts import GB, MB, table


@pytest.mark.parametrize(
    ("table_rows", "size_bytes", "rows", "expected"),
    [
        (1000, MB, 100_000, True),
        (1000, MB, 99_999, False),
        (1_000_000, MB, 300_000, True),
        (1_000_000, MB, 299_999, False),
        (2**24, 16 * GB, 2**20, True),
        (2**24, 16 * GB, 2**20 - 1, False),
    ],
)
def test_a_backlog_is_100_000_rows_that_are_30_percent_or_a_gigabyte(table_rows, size_bytes, rows, expected):
    assert advice.is_backlog(table(rows=table_rows, size_bytes=size_bytes), rows) == expected


@pytest.mark.parametrize(
    ("size_bytes", "scale_factor"),
    [(None, 0.05), (5 * GB, 0.05), (5 * GB + 1, 0.02), (250 * GB, 0.001), (9000 * GB, 0.001)],
)
def test_the_scale_factor_falls_so_that_it_stands_for_at_most_256_mb(size_bytes, scale_factor):
    assert advice.scale_factor_for(table(size_bytes=size_bytes)) == scale_factor


@pytest.mark.parametrize(
    ("version", "rows", "threshold", "scale_factor"),
    [
        (18, 12_345_678, "10000", "0.05"),
        (17, 12_345_678, "600000", "0.005"),
        (17, 1000, "10000", "0.005"),
        (17, 10**12, "1000000000", "0.005"),
    ],
)
def test_before_18_the_insert_threshold_is_mostly_a_fixed_number(version, rows, threshold, scale_factor):
    assert advice.insert_options(table(rows=rows, version=version), 0.05) == {
        "autovacuum_vacuum_insert_threshold": threshold,
        "autovacuum_vacuum_insert_scale_factor": scale_factor,
        "autovacuum_freeze_min_age": "0",
    }
