import pytest

from pgvac.domain.changes.throttle import CostOverride
from pgvac.domain.jobs.lag_limit import LagLimit, Replica, highest_lag, throttle_for
from pgvac.domain.problems import Conflict

UNTHROTTLED = CostOverride(0, 200)


def test_the_loss_of_one_of_two_standbys_with_the_same_name_is_noticed():
    limit, standby = LagLimit(100, at_start=("walreceiver", "walreceiver")), Replica("walreceiver", False, 5)
    assert highest_lag(limit, [standby, standby], []) == 5
    with pytest.raises(Conflict, match="walreceiver is not connected"):
        highest_lag(limit, [standby], [])


def test_naming_standbys_leaves_out_the_others_and_their_slots():
    connected = [Replica("near", True, 5), Replica("delayed", True, 900)]
    assert highest_lag(LagLimit(100, ("near", "near")), connected, ["abandoned"]) == 5
    assert highest_lag(LagLimit(100), connected, []) == 900
    with pytest.raises(Conflict, match="slot abandoned"):
        highest_lag(LagLimit(100), connected, ["abandoned"])


def test_a_step_starts_at_half_the_limit():
    assert [LagLimit(100).allows_start(lag_bytes) for lag_bytes in (50, 51)] == [True, False]


@pytest.mark.parametrize(
    ("lag_bytes", "requested", "expected"),
    [
        (0, UNTHROTTLED, CostOverride(10, 150)),
        (500_000, UNTHROTTLED, CostOverride(10, 50)),
        (750_000, UNTHROTTLED, CostOverride(100, 1)),
        (0, CostOverride(20, 200), CostOverride(20, 200)),
        (500_000, CostOverride(20, 200), CostOverride(10, 50)),
    ],
)
def test_the_vacuum_slows_as_lag_rises_and_is_never_faster_than_requested(lag_bytes, requested, expected):
    assert throttle_for(LagLimit(1_000_000), lag_bytes, 100, requested) == expected
