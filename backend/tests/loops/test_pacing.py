from types import SimpleNamespace

import pytest

from pgvac.loops.pacing import fleet_period


@pytest.mark.parametrize(("servers", "period_s"), [(0, 3), (1, 3), (7, 3), (8, 3.5), (21, 10), (22, 10)])
def test_a_period_grows_with_the_fleet_between_its_bounds(servers, period_s):
    console = SimpleNamespace(owned=SimpleNamespace(servers=range(servers)))
    assert fleet_period(console, per_server_s=0.5, min_s=3, max_s=10) == period_s
