"""Decides whether a running vacuum's cost-based delay can be changed, and what to try where it cannot."""

from dataclasses import dataclass

from pgvac.domain.problems import Reason
from pgvac.domain.runs.progress import REWRITING_KINDS, Cost
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.values import Edits, decimal_text
from pgvac.domain.tables.tables import Table

_COST_RELOPTIONS = ("autovacuum_vacuum_cost_delay", "autovacuum_vacuum_cost_limit")
_FIRST_VERSION_THAT_RELOADS_COST = 160000
# Less time awake than this cannot be told from measuring error.
_MIN_AWAKE_FRACTION = 0.01
# One sleep lasts at most four delays, so under this limit the sleep is no longer in proportion to it.
_MIN_LINEAR_LIMIT = 16
_COST_OF_RESTARTING = (
    "The vacuum keeps what it has removed and frozen, but must collect its dead rows and read every index again."
)


@dataclass(frozen=True)
class CostOverride:
    """A cost delay and a cost limit for one running vacuum. A value that is None follows the settings again."""

    delay_ms: float | None
    limit: int | None


def as_edits(cost: Cost | CostOverride | None) -> Edits:
    delay_ms, limit = (cost.delay_ms, cost.limit) if cost else (None, None)
    return {
        "cost_delay_ms": None if delay_ms is None else decimal_text(delay_ms),
        "cost_limit": None if limit is None else str(limit),
    }


def summarize_override(pid: int, override: CostOverride) -> str:
    if override == CostOverride(None, None):
        return f"Let the vacuum in pid {pid} follow its cost settings"
    delay = "its usual delay" if override.delay_ms is None else f"a cost delay of {decimal_text(override.delay_ms)} ms"
    limit = "its usual limit" if override.limit is None else f"a cost limit of {override.limit}"
    return f"Give the vacuum in pid {pid} {delay} and {limit}"


def why_no_throttle(run: Run, capabilities: Capabilities, extension_database: str | None) -> Reason | None:
    progress = run.progress
    if run.ended_at:
        return Reason("That vacuum has ended.", "Nothing was changed.")
    if progress.kind in REWRITING_KINDS:
        command = "REPACK" if progress.kind == "repack" else "VACUUM FULL"
        return Reason(f"{command} has no cost-based delay to change.", "It can only be cancelled.")
    if progress.kind == "analyze":
        return Reason("The speed of a running ANALYZE cannot be changed.", "It reads only a sample of the table.")
    if not capabilities.live_throttle or progress.cost is None:
        return Reason("This server cannot change the speed of one running vacuum.", "A patched server can.")
    if progress.cost.source == "failsafe":
        return Reason("This vacuum is in failsafe mode, which has no cost-based delay.", "It is already at full speed.")
    if extension_database is None:
        return Reason("No database of this server has the pgvac extension.", "Create it on the Server screen.")
    return None


def _returns_to_unknown_setting(current: Cost, override: CostOverride) -> bool:
    return current.source == "override" and (override.delay_ms is None or not (override.limit or current.reason))


def predicted_speedup(run: Run, override: CostOverride) -> float | None:
    """Returns how many times as fast the vacuum would go on. Only its sleep changes, and not its work.

    Returns None if it does not sleep now, or if a value would go back to a setting that the run does not show.
    """
    current, asleep_fraction = run.progress.cost, run.asleep_fraction
    if current is None or not current.delay_ms or asleep_fraction is None:
        return None
    if override.delay_ms == 0:
        sleep_ratio = 0.0
    elif _returns_to_unknown_setting(current, override) or (
        override.limit and override.limit != current.limit and min(override.limit, current.limit) < _MIN_LINEAR_LIMIT
    ):
        return None
    else:
        delay_ratio = (override.delay_ms or current.delay_ms) / current.delay_ms
        sleep_ratio = delay_ratio * current.limit / (override.limit or current.limit)
    return 1 / (max(1 - asleep_fraction, _MIN_AWAKE_FRACTION) + asleep_fraction * sleep_ratio)


def caution(run: Run, override: CostOverride) -> Reason | None:
    """Warns against fixing an adaptive limit, and against slowing down an anti-wraparound vacuum."""
    if slowing := _slows_anti_wraparound(run, override):
        return slowing
    if run.progress.cost and run.progress.cost.reason and override.limit and override.delay_ms != 0:
        return Reason(
            "This vacuum's cost limit is adaptive, and would be fixed for the rest of the run.",
            "It would no longer follow the server's load. To keep that, change only the delay.",
        )
    return None


def _slows_anti_wraparound(run: Run, override: CostOverride) -> Reason | None:
    current = run.progress.cost
    if run.progress.started_by != "autovacuum_wraparound" or current is None:
        return None
    delay_ms = current.delay_ms if override.delay_ms is None else override.delay_ms
    # Speed is the limit divided by the delay. Cross-multiplying avoids dividing by a delay of zero.
    if delay_ms * current.limit <= current.delay_ms * (override.limit or current.limit):
        return None
    return Reason(
        "This is an anti-wraparound vacuum, which never gives up its lock.",
        "If you slow it down, it blocks schema changes for longer while the table's XID age keeps rising.",
    )


def alternatives(run: Run, capabilities: Capabilities, table: Table | None) -> list[Reason]:
    """Returns the other ways to change this vacuum's speed, best first."""
    progress = run.progress
    if run.ended_at or progress.kind != "vacuum" or progress.mode == "failsafe":
        return []
    if progress.started_by == "manual":
        return [Reason("Cancel it, and start a job with another cost delay and limit.", _COST_OF_RESTARTING)]
    if progress.started_by == "autovacuum":
        job = Reason("Start a job that may cancel this autovacuum, with the speed that you want.", _COST_OF_RESTARTING)
    else:
        job = Reason(
            "Start a job that may cancel autovacuum, so that it queues for the lock. Then cancel this vacuum by hand.",
            f"An anti-wraparound vacuum does not yield to a job, and starts again if cancelled. {_COST_OF_RESTARTING}",
        )
    return [_changing_server_settings(capabilities, table), job]


def _changing_server_settings(capabilities: Capabilities, table: Table | None) -> Reason:
    if capabilities.version_num < _FIRST_VERSION_THAT_RELOADS_COST:
        return Reason(
            "Change the server's autovacuum cost settings for later vacuums.",
            "Before PostgreSQL 16, a running autovacuum does not follow a reload.",
        )
    if table is None or table.kind == "toast" or any(name in table.reloptions for name in _COST_RELOPTIONS):
        hint = "This vacuum follows only the server settings that its table does not set itself."
    else:
        hint = "This vacuum follows the new settings within moments. Undo the change afterwards."
    return Reason("Change the server's autovacuum cost settings, for every autovacuum at once.", hint)
