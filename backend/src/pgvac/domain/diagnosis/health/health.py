"""The one answer to "is this server all right?".

The Overview's headline, the Fleet screen, `incomplete`, the metrics, the alert about lost monitoring and the exit
codes of `pgvac check` and `pgvac findings` all come from `health_of`, so they cannot disagree.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from pgvac.domain.diagnosis.diagnosis import DiagnosisSummary
from pgvac.domain.diagnosis.health.coverage import RUN_HISTORY
from pgvac.domain.diagnosis.health.monitoring import ACTIVITY, ALL_DATABASES, DIAGNOSIS, SERVER, monitoring_blind_spots
from pgvac.domain.problems import Reason
from pgvac.domain.servers.blind_spots import BlindSpot, BlindSpotKind, Coverage
from pgvac.domain.servers.servers import Server, ServerState, state_of
from pgvac.domain.tables.tables import Database
from pgvac.domain.words import plural

HealthStatus = Literal["ok", "warning", "critical", "unknown"]
MonitoringState = Literal[ServerState, "degraded"]
EXIT_CODES: dict[HealthStatus, int] = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}
"""These are the codes that monitoring systems such as Nagios expect."""
_NEW_FOR = timedelta(days=1)
_MAX_SUBJECTS_NAMED = 2


@dataclass(frozen=True)
class Attention:
    urgency: int
    """Higher is more urgent. Use it only to sort servers."""
    summary: str
    """The most urgent trouble, in words that follow the server's name, such as "is unreachable"."""


def status_of(severities: Collection[str], incomplete: bool) -> HealthStatus:
    if "critical" in severities:
        return "critical"
    if "warning" in severities:
        return "warning"
    return "unknown" if incomplete else "ok"


def name_subjects(spots: Sequence[BlindSpot]) -> str:
    subjects = list(dict.fromkeys(spot.subject for spot in spots))
    if len(subjects) <= _MAX_SUBJECTS_NAMED:
        return " or ".join(subjects)
    return f"{subjects[0]}, or {len(subjects) - 1} other things"


@dataclass(frozen=True)
class Health:
    state: MonitoringState
    findings: DiagnosisSummary | None
    """None until the server has been diagnosed."""
    not_seen: tuple[BlindSpot, ...]
    """Most serious first."""

    def of_kind(self, *kinds: BlindSpotKind) -> list[BlindSpot]:
        return [spot for spot in self.not_seen if spot.kind in kinds]

    @property
    def incomplete(self) -> Reason | None:
        """Why there may be more findings."""
        return next((spot.reason for spot in self.not_seen if spot.kind != "optional"), None)

    @property
    def outdated(self) -> bool:
        """Whether the whole diagnosis is only the last known state."""
        return any(spot.id in (SERVER, ACTIVITY, DIAGNOSIS) for spot in self.not_seen)

    @property
    def tables_outdated(self) -> bool:
        return self.outdated or self.state == "degraded"

    @property
    def _problem_counts(self) -> tuple[int, int]:
        return (self.findings.critical, self.findings.warning) if self.findings else (0, 0)

    @property
    def status(self) -> HealthStatus:
        """The last known findings count, since losing sight of a problem does not end it."""
        counts = zip(("critical", "warning"), self._problem_counts, strict=True)
        return status_of([severity for severity, count in counts if count], self.incomplete is not None)

    @property
    def headline(self) -> str:
        problem_count = sum(self._problem_counts)
        if self.outdated:
            is_reachable = all(spot.id not in (SERVER, ACTIVITY) for spot in self.not_seen)
            cause = "has no recent diagnosis" if is_reachable else "cannot read the server"
            last_known = f" It last saw {plural(problem_count, 'problem')}." if problem_count else ""
            return f"pgvac {cause}, so it cannot tell whether vacuum is keeping up.{last_known}"
        missing = name_subjects(self.of_kind("lost", "closed", "pending"))
        if problem_count:
            problems = f"{plural(problem_count, 'problem needs', 'problems need')} attention."
            return f"{problems} There may be more, since pgvac cannot see {missing}." if missing else problems
        if missing := missing or name_subjects(self.of_kind("capped")):
            return f"pgvac has found no problem, but it cannot see {missing}."
        if self.of_kind("standby"):
            return "This server is a standby. Only its primary can show whether vacuum is keeping up."
        return self._all_clear()

    def _all_clear(self) -> str:
        assert self.findings
        verdict = "Only snoozed problems remain" if self.findings.snoozed else "Vacuum is keeping up"
        if self.not_seen:
            verdict += f", as far as pgvac can see. It cannot see {name_subjects(self.not_seen)}"
        advice = f" pgvac has {plural(self.findings.advice, 'piece')} of advice." if self.findings.advice else ""
        return f"{verdict}.{advice}"

    @property
    def attention(self) -> Attention | None:
        """Why the server needs a person. Neither a standby nor a server that is still being read does."""
        critical, warnings = self._problem_counts
        lost, limited = self.of_kind("lost"), self.of_kind("closed", "capped")
        most_urgent_first = (
            (self.state == "down", "is unreachable"),
            (self.state == "stale", "is not answering"),
            (critical, f"has {plural(critical, 'critical finding')}"),
            (self.state == "degraded", "has no database that pgvac can read"),
            (warnings, f"has {plural(warnings, 'warning')}"),
            (lost, f"is only partly monitored: pgvac cannot see {name_subjects(lost)}"),
            (limited, f"is only partly monitored: pgvac cannot see {name_subjects(limited)}"),
        )
        for rank, (applies, summary) in enumerate(most_urgent_first):
            if applies:
                return Attention(len(most_urgent_first) - rank, summary)
        return None


def _raised_if_new(spot: BlindSpot, coverage: Coverage | None, now: datetime) -> BlindSpot:
    appeared_at = coverage.appeared_at.get(spot.id) if coverage else None
    is_new = appeared_at is not None and now - appeared_at < _NEW_FOR
    return replace(spot, kind="lost") if is_new and spot.kind in ("optional", "closed") else spot


def health_of(server: Server, databases: Sequence[Database], summary: DiagnosisSummary | None, now: datetime) -> Health:
    coverage = summary.coverage if summary else None
    spots = {spot.id: spot for spot in monitoring_blind_spots(server, databases, coverage, now)}
    if coverage and SERVER not in spots:
        for spot in coverage.blind_spots:
            # The run history may be read on a new connection too, and one cause should be said once.
            if not (spot.id == RUN_HISTORY and ALL_DATABASES in spots):
                spots.setdefault(spot.id, spot)
    not_seen = [_raised_if_new(spot, coverage, now) for spot in spots.values()]
    not_seen.sort(key=lambda spot: get_args(BlindSpotKind).index(spot.kind))
    return Health("degraded" if ALL_DATABASES in spots else state_of(server.status, now), summary, tuple(not_seen))
