"""Slows each server's loops as the fleet grows, since all of them share one core."""

import math

from pgvac.services.console import Console


def fleet_period(console: Console, *, per_server_s: float, min_s: float = 0, max_s: float = math.inf) -> float:
    """Returns a loop's period: `per_server_s` for each other server that this console owns, within the bounds."""
    other_servers = len(console.owned.servers) - 1
    return min(max(per_server_s * other_servers, min_s), max_s)
