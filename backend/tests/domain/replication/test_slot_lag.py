import pytest

from pgvac.domain.replication.replication import lsn_of, position_of
from pgvac.domain.replication.slot_lag import append_wal_reading, lag_of, retained_bytes
from tests.support.activity import replication_sample, slot

MB = 1 << 20


def replicate(seconds, written, confirmed, step=1, **slot_changes):
    """Returns the slot and the WAL readings after that long. Both positions are functions of the time."""
    readings = ()
    for second in range(0, seconds + 1, step):
        latest = slot(**{"active_pid": 1, "position": int(confirmed(second))} | slot_changes)
        readings = append_wal_reading(readings, replication_sample(second, int(written(second)), [latest]))
    return latest, readings


def test_a_consumer_that_gains_has_a_time_to_catch_up():
    lag = lag_of(*replicate(60, lambda t: 1000 * MB + t * MB, lambda t: t * 5 * MB))
    assert (lag.bytes, lag.trend, lag.catch_up_seconds) == (760 * MB, "catching_up", pytest.approx(190))
    assert (lag.seconds, lag.seconds_at_least) == (60, True)


@pytest.mark.parametrize(
    ("read_rate", "trend"),
    [(0, "stalled"), (0.97, "falling_behind"), (0.99, "steady"), (1.02, "steady"), (1.03, "catching_up")],
)
def test_the_trend_compares_the_read_rate_with_the_write_rate(read_rate, trend):
    assert lag_of(*replicate(60, lambda t: (1000 + t) * MB, lambda t: t * read_rate * MB)).trend == trend


@pytest.mark.parametrize(("seconds", "trend"), [(9, "measuring"), (10, "stalled")])
def test_a_trend_needs_ten_seconds_of_readings(seconds, trend):
    assert lag_of(*replicate(seconds, lambda t: 100 * MB, lambda t: MB)).trend == trend


def test_an_inactive_slot_is_never_caught_up():
    assert lag_of(*replicate(1, lambda t: MB, lambda t: MB)).trend == "caught_up"
    assert lag_of(*replicate(1, lambda t: MB, lambda t: MB, active_pid=None)).trend == "stalled"


def test_the_lag_in_time_is_never_overstated_and_few_readings_are_kept():
    latest, readings = replicate(86_400, lambda t: 10 + t * MB, lambda t: 10 + t * MB / 2, step=10)
    lag = lag_of(latest, readings)
    assert (lag.trend, lag.catch_up_seconds, lag.seconds_at_least) == ("falling_behind", None, False)
    assert 0.85 * 43_200 <= lag.seconds <= 43_200
    assert len(readings) < 200


def test_a_quiet_spell_does_not_count_as_lag():
    lag = lag_of(*replicate(3600, lambda t: MB if t < 3598 else 9 * MB, lambda t: MB))
    assert (lag.bytes, lag.seconds) == (8 * MB, 2)
    assert lag.trend != "stalled"


def test_a_consumer_that_is_a_moment_behind_a_busy_server_has_caught_up():
    assert lag_of(*replicate(60, lambda t: (t + 1) * 50 * MB, lambda t: t * 50 * MB)).trend == "caught_up"
    assert lag_of(*replicate(60, lambda t: (t + 3) * 50 * MB, lambda t: t * 50 * MB)).trend == "steady"


def test_a_wal_position_that_goes_back_discards_the_earlier_readings():
    _, readings = replicate(60, lambda t: (t if t < 58 else t - 50) * MB, lambda t: 0)
    assert len(readings) == 3


@pytest.mark.parametrize("changes", [{"position": None}, {"invalidated": "wal_removed"}])
def test_an_unused_or_invalidated_slot_has_no_lag(changes):
    assert lag_of(*replicate(1, lambda t: 9 * MB, lambda t: MB, **changes)) is None


def test_retained_wal_is_counted_from_the_restart_position():
    sample = replication_sample(wal_position=900)
    assert [retained_bytes(slot(restart_position=at), sample) for at in (100, 950, None)] == [800, 0, None]


def test_positions_are_parsed_and_printed_as_lsns():
    assert (position_of("1A/B"), lsn_of(0x1A0000000B), position_of("0/0")) == (0x1A0000000B, "1A/B", None)
