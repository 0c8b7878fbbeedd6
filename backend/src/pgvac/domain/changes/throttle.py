"""Changing the speed of a running vacuum, and what is left to try where the server cannot."""

from dataclasses import dataclass

from pgvac.domain.problems import Reason
from pgvac.domain.runs.progress import Cost
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.tables import Table

_COST_OPTIONS = ("autovacuum_vacuum_cost_delay", "autovacuum_vacuum_cost_limit")
_RELOAD_REACHES_RUNS_FROM = 160000


@dataclass(frozen=True)
class Override:
    """A value that is None follows the settings again."""

    delay_ms: float | None
    limit: int | None


def as_edits(values: Cost | Override | None) -> Edits:
    delay_ms, limit = (values.delay_ms, values.limit) if values else (None, None)
    return {
        "cost_delay_ms": None if delay_ms is None else f"{delay_ms:g}",
        "cost_limit": None if limit is None else str(limit),
    }


def why_no_throttle(run: Run, found: Capabilities, extension_home: str | None) -> Reason | None:
    if run.ended_at:
        return Reason("That vacuum has ended.", "Nothing was changed.")
    if run.progress.kind == "vacuum_full":
        return Reason("VACUUM FULL is never throttled.", "It can only be cancelled.")
    if run.progress.kind == "analyze":
        return Reason("The speed of a running ANALYZE cannot be changed.", "It reads only a sample of the table.")
    if not found.live_throttle or run.progress.cost is None:
        return Reason("This server cannot change the speed of one running vacuum.", "A patched server can.")
    if run.progress.cost.source == "failsafe":
        return Reason("This vacuum is in failsafe mode, which ignores every throttle.", "It is already at full speed.")
    if extension_home is None:
        return Reason("No database of this server has extension pgvac.", "Create it on the Server screen.")
    return None


def caution(run: Run, override: Override) -> Reason | None:
    now = run.progress.cost
    if run.progress.started_by != "autovacuum_wraparound" or now is None or not override.delay_ms:
        return None
    if override.delay_ms * now.limit <= now.delay_ms * (override.limit or now.limit):
        return None
    return Reason(
        "This vacuum prevents wraparound, and never yields its lock.",
        "Slowed down, it blocks schema changes for longer, while the table goes on ageing.",
    )


def alternatives(run: Run, found: Capabilities, table: Table | None) -> list[Reason]:
    """What would change this vacuum's speed without the live throttle, best first."""
    progress = run.progress
    if run.ended_at or progress.kind != "vacuum" or progress.mode == "failsafe":
        return []
    restart = "It keeps what it has removed and frozen, but must collect its dead rows and read every index again."
    if progress.started_by == "manual":
        return [Reason("Cancel it, and start a job with another cost delay and limit.", restart)]
    ways = []
    if found.version_num < _RELOAD_REACHES_RUNS_FROM:
        later = "Before PostgreSQL 16, a running autovacuum does not follow a reload."
        ways.append(Reason("Change the server's autovacuum cost settings for later vacuums.", later))
    elif table is None or any(name in table.reloptions for name in _COST_OPTIONS) or table.kind == "toast":
        unless = "It follows the server's settings only for those that its table does not set itself."
        ways.append(Reason("Change the server's autovacuum cost settings, for every autovacuum at once.", unless))
    else:
        follows = "This one follows within moments. Undo the change afterwards."
        ways.append(Reason("Change the server's autovacuum cost settings, for every autovacuum at once.", follows))
    if progress.started_by == "autovacuum":
        ways.append(Reason("Start a job that may cancel this autovacuum, with the speed that you want.", restart))
    else:
        yields = f"It prevents wraparound, so it does not yield to a job, and starts again if cancelled. {restart}"
        ways.append(
            Reason("Start a job that may cancel autovacuum, so that it queues; then cancel this one by hand.", yields)
        )
    return ways
