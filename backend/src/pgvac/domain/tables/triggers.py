"""Autovacuum's three triggers, computed as relation_needs_vacanalyze() does.

The server works in single precision, which decides near a threshold on tables of more than
16 million rows, so every step here rounds the same way.
"""

from collections.abc import Callable
from ctypes import c_float
from dataclasses import dataclass


@dataclass(frozen=True)
class Trigger:
    value: int | None
    """What autovacuum counts; None where the server does not count."""
    threshold: float | None
    """It fires once the value exceeds this; None where it never fires."""

    @property
    def due(self) -> bool:
        return self.value is not None and self.threshold is not None and _single(self.value) > self.threshold

    @property
    def share(self) -> float | None:
        if self.value is None or self.threshold is None:
            return None
        return self.value / max(self.threshold, 1.0)


@dataclass(frozen=True)
class Triggers:
    vacuum: Trigger
    insert: Trigger
    analyze: Trigger

    @property
    def due(self) -> bool:
        return self.vacuum.due or self.insert.due or self.analyze.due

    @property
    def nearest_share(self) -> float | None:
        return max(
            [s for s in (self.vacuum.share, self.insert.share, self.analyze.share) if s is not None], default=None
        )


def _single(number: float) -> float:
    return c_float(number).value


def thresholds(
    option: Callable[[str], float | None], reltuples: float, pages: int, frozen_pages: int | None
) -> tuple[float | None, float | None, float | None]:
    """The vacuum, insert and analyze thresholds. `option` gives None for one that the server lacks."""
    rows = _single(max(reltuples, 0.0))

    def threshold(prefix: str, unfrozen: float = 1.0) -> float | None:
        base, scale = option(f"{prefix}_threshold"), option(f"{prefix}_scale_factor")
        if base is None or scale is None or base < 0:
            return None
        return _single(_single(base) + _single(_single(_single(scale) * rows) * unfrozen))

    vacuum = threshold("autovacuum_vacuum")
    cap = option("autovacuum_vacuum_max_threshold")
    if vacuum is not None and cap is not None and cap >= 0:
        vacuum = min(vacuum, _single(cap))
    unfrozen = 1.0
    if frozen_pages and pages > 0:
        unfrozen = _single(1 - _single(_single(min(frozen_pages, pages)) / _single(pages)))
    return vacuum, threshold("autovacuum_vacuum_insert", unfrozen), threshold("autovacuum_analyze")
