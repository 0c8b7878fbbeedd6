import re
from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.replication.fallbacks import explain
from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot, lsn_of, position_of
from pgvac.domain.replication.slot_lag import lag_of, with_mark
from tests.support.postgres import ROOT

START = datetime(2026, 1, 1, tzinfo=UTC)
MB = 1 << 20


def follow(seconds, written, read, step=1):
    """The lag and the trail after so long, given both positions as functions of the time."""
    trail = ()
    for second in range(0, seconds + 1, step):
        slot = ReplicationSlot("s", True, "app", 1, None, int(read(second)), 0, None, None, None, None, None, 1)
        sample = ReplicationSample(START + timedelta(seconds=second), int(written(second)), (slot,), (), None, None)
        trail = with_mark(trail, sample)
    return lag_of(slot, trail), trail


def test_a_consumer_that_gains_has_a_time_to_catch_up():
    lag, _ = follow(60, lambda t: 1000 * MB + t * MB, lambda t: t * 5 * MB)
    assert (lag.bytes, lag.trend, lag.catch_up_seconds) == (760 * MB, "catching_up", pytest.approx(190))
    assert (lag.seconds, lag.seconds_at_least) == (60, True)


def test_the_lag_in_time_is_never_overstated_and_the_trail_stays_short():
    lag, trail = follow(86_400, lambda t: 10 + t * MB, lambda t: 10 + t * MB / 2, step=3)
    assert (lag.trend, lag.catch_up_seconds, lag.seconds_at_least) == ("falling_behind", None, False)
    assert 0.85 * 43_200 <= lag.seconds <= 43_200
    assert len(trail) < 200


def test_a_quiet_spell_does_not_count_as_lag():
    lag, _ = follow(3600, lambda t: MB if t < 3598 else 9 * MB, lambda t: MB)
    assert (lag.bytes, lag.seconds) == (8 * MB, 2)
    assert lag.trend != "stalled"


def test_a_consumer_that_is_a_moment_behind_a_busy_server_has_caught_up():
    lag, _ = follow(60, lambda t: (t + 1) * 50 * MB, lambda t: t * 50 * MB)
    assert lag.trend == "caught_up"


def test_a_position_that_goes_back_starts_another_history():
    _, trail = follow(60, lambda t: (t if t < 58 else t - 50) * MB, lambda t: 0)
    assert len(trail) == 3


def test_positions_read_and_print_as_the_server_has_them():
    assert (position_of("1A/B"), lsn_of(0x1A0000000B), position_of("0/0")) == (0x1A0000000B, "1A/B", None)


def test_every_reason_that_the_server_gives_has_its_words():
    [patch] = (ROOT / "patches").glob("*-subscription-*.patch")
    reasons = re.findall(r'\[APPLY_FALLBACK_\w+\] = "(\w+)"', patch.read_text())
    assert len(reasons) == 17
    assert [reason for reason in reasons if "gives the reason" in explain(reason).detail] == []
