"""Whether a server needs a person, and how urgently. The Fleet screen is sorted by this."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.servers.blind_spots import BlindSpot
from pgvac.domain.servers.servers import ServerState
from pgvac.domain.tables.tables import Database
from pgvac.domain.words import plural


@dataclass(frozen=True)
class Attention:
    urgency: int
    """Higher is more urgent. Use it only to sort servers."""
    summary: str
    """The most urgent trouble, in words that follow the server's name, such as "is unreachable"."""


def attention_needed(
    state: ServerState, critical: int, warnings: int, blind_spots: Sequence[BlindSpot], databases: Sequence[Database]
) -> Attention | None:
    """`critical` and `warnings` count the findings that are not snoozed."""
    unreadable = sum(database.error is not None for database in databases)
    most_urgent_first = (
        (state == "down", "is unreachable"),
        (state == "stale", "is not answering"),
        (critical > 0, f"has {plural(critical, 'critical finding')}"),
        (warnings > 0, f"has {plural(warnings, 'warning')}"),
        (any(spot.sql for spot in blind_spots), "has vacuums that pgvac cannot see"),
        (unreadable > 0, f"has {plural(unreadable, 'database')} that pgvac cannot read"),
    )
    for rank, (applies, summary) in enumerate(most_urgent_first):
        if applies:
            return Attention(len(most_urgent_first) - rank, summary)
    return None
