import pytest

from pgvac.domain.jobs.lag_limit import LagLimit, Replica, lag_of
from pgvac.domain.problems import Conflict


def test_one_of_two_standbys_with_the_same_name_is_missed():
    limit, one = LagLimit(100, at_start=("walreceiver", "walreceiver")), Replica("walreceiver", False, 5)
    assert lag_of(limit, [one, one], []) == 5
    with pytest.raises(Conflict, match="walreceiver is not connected"):
        lag_of(limit, [one], [])


def test_naming_standbys_leaves_out_the_others_and_their_slots():
    connected = [Replica("near", True, 5), Replica("delayed", True, 900)]
    assert lag_of(LagLimit(100, ("near", "near")), connected, ["abandoned"]) == 5
