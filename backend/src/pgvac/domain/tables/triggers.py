"""Autovacuum's three triggers (dead rows, inserts, changed rows), computed as relation_needs_vacanalyze() does.

The server computes in single precision. That decides the result near a threshold on tables of more than 16 million
rows, so every step here rounds the same way.
"""

from collections.abc import Callable
from ctypes import c_float
from dataclasses import dataclass
from typing import Literal

TriggerName = Literal["vacuum", "insert", "analyze"]
OptionReader = Callable[[str], float | None]
"""Returns the value in force of a storage parameter, or None if it is unknown or the server lacks the parameter."""


@dataclass(frozen=True)
class Trigger:
    value: int | None
    """The rows that autovacuum has counted. Null where the server does not count them."""
    threshold: float | None
    """Autovacuum starts when the value exceeds this. Null if the trigger is turned off or does not apply."""

    @property
    def due(self) -> bool:
        return self.value is not None and self.threshold is not None and _float4(self.value) > self.threshold

    @property
    def fraction(self) -> float | None:
        """The value as a fraction of the threshold."""
        if self.value is None or self.threshold is None:
            return None
        return self.value / max(self.threshold, 1.0)


@dataclass(frozen=True)
class TriggerProgress:
    """How near a table is to one of its autovacuum thresholds."""

    name: TriggerName
    value: int
    threshold: int
    """Autovacuum starts when the value exceeds this."""
    fraction: float
    """The value as a fraction of the threshold."""
    exceeded: bool


@dataclass(frozen=True)
class Triggers:
    vacuum: Trigger
    """Dead rows, which start a vacuum."""
    insert: Trigger
    """Rows inserted since the last vacuum, which start a vacuum."""
    analyze: Trigger
    """Rows changed since the last ANALYZE, which start an ANALYZE."""

    @property
    def due(self) -> bool:
        return self.vacuum.due or self.insert.due or self.analyze.due

    @property
    def nearest_fraction(self) -> float | None:
        fractions = self.vacuum.fraction, self.insert.fraction, self.analyze.fraction
        return max([fraction for fraction in fractions if fraction is not None], default=None)

    def progress(self) -> list[TriggerProgress]:
        """Lists the triggers that can fire, with the one nearest to or furthest past its threshold first."""
        named: dict[TriggerName, Trigger] = {"vacuum": self.vacuum, "insert": self.insert, "analyze": self.analyze}
        active = [
            TriggerProgress(name, trigger.value, int(trigger.threshold), trigger.fraction or 0, trigger.due)
            for name, trigger in named.items()
            if trigger.value is not None and trigger.threshold is not None
        ]
        return sorted(active, key=lambda progress: (not progress.exceeded, -progress.fraction))


def _float4(number: float) -> float:
    return c_float(number).value


def thresholds(
    option: OptionReader, reltuples: float, pages: int, frozen_pages: int | None
) -> tuple[float | None, float | None, float | None]:
    """Returns the vacuum, insert and analyze thresholds."""
    rows = _float4(max(reltuples, 0.0))

    def threshold(prefix: str, row_fraction: float = 1.0) -> float | None:
        base, scale_factor = option(f"{prefix}_threshold"), option(f"{prefix}_scale_factor")
        if base is None or scale_factor is None or base < 0:
            return None
        return _float4(_float4(base) + _float4(_float4(_float4(scale_factor) * rows) * row_fraction))

    vacuum = threshold("autovacuum_vacuum")
    max_threshold = option("autovacuum_vacuum_max_threshold")
    if vacuum is not None and max_threshold is not None and max_threshold >= 0:
        vacuum = min(vacuum, _float4(max_threshold))
    # From PostgreSQL 18, only the unfrozen part of a table counts towards the insert threshold.
    unfrozen_fraction = 1.0
    if frozen_pages and pages > 0:
        unfrozen_fraction = _float4(1 - _float4(_float4(min(frozen_pages, pages)) / _float4(pages)))
    return vacuum, threshold("autovacuum_vacuum_insert", unfrozen_fraction), threshold("autovacuum_analyze")
