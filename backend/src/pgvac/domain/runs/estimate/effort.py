"""Models the effort of processing pages, in the two things that take a vacuum's time: processing and cost units.

The rates were measured on one machine. Mostly their ratios matter, since a running vacuum soon shows its own pace.
"""

from dataclasses import dataclass, replace

from pgvac.domain.runs.estimate.dead_rows import pages_read_between
from pgvac.domain.runs.estimate.inputs import VacuumInputs
from pgvac.domain.runs.estimate.position import Stage


@dataclass(frozen=True)
class Effort:
    seconds: float = 0.0
    """The time spent awake, on the machine where the rates were measured."""
    units: float = 0.0
    """The cost units that count towards `vacuum_cost_limit`, if no page is cached and none is dirty."""
    miss_units: float = 0.0
    """This many of the units are saved if every page is in shared_buffers."""
    dirty_units: float = 0.0
    """This many more are saved if every page that it changes is dirty already."""

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(
            self.seconds + other.seconds,
            self.units + other.units,
            self.miss_units + other.miss_units,
            self.dirty_units + other.dirty_units,
        )

    def __sub__(self, other: "Effort") -> "Effort":
        return self + other * -1

    def __mul__(self, times: float) -> "Effort":
        return Effort(self.seconds * times, self.units * times, self.miss_units * times, self.dirty_units * times)


@dataclass(frozen=True)
class _SecondsPer:
    page_read: float
    page_dirtied: float
    row_examined: float
    dead_row: float


_STOCK_RATES: dict[Stage, _SecondsPer] = {
    "scan": _SecondsPer(3e-6, 20e-6, 45e-9, 20e-9),
    "indexes": _SecondsPer(3e-6, 20e-6, 55e-9, 30e-9),
    "heap": _SecondsPer(3e-6, 10e-6, 15e-9, 20e-9),
}
_PATCHED_RATES: dict[Stage, _SecondsPer] = {
    "scan": _SecondsPer(3e-6, 20e-6, 25e-9, 20e-9),
    "indexes": _SecondsPer(3e-6, 20e-6, 15e-9, 30e-9),
    "heap": _SecondsPer(3e-6, 8e-6, 10e-9, 20e-9),
}
# Dirtying a page takes this fraction of the usual time when it writes no WAL.
_UNLOGGED_FRACTION = 0.4
CONTENTION_EXPONENT = 0.4
"""Each of n processes takes n to this power as long as it would alone, since they share cores, disks and the WAL."""


def page_effort(
    inputs: VacuumInputs, stage: Stage, pages_read: float, pages_dirtied: float, rows: float, dead_rows: float
) -> Effort:
    rates = (_PATCHED_RATES if inputs.patched else _STOCK_RATES)[stage]
    seconds = pages_read * rates.page_read + rows * rates.row_examined + dead_rows * rates.dead_row
    seconds += pages_dirtied * rates.page_dirtied * (1 if inputs.logged else _UNLOGGED_FRACTION)
    hit, miss, dirty = inputs.page_costs
    miss_units, dirty_units = pages_read * (miss - hit), pages_dirtied * dirty
    return Effort(seconds, pages_read * miss + dirty_units, miss_units, dirty_units)


def heap_effort(inputs: VacuumInputs, stage: Stage, pages: float, dead_pages: float, dead_rows: float) -> Effort:
    """Returns the effort of scanning or vacuuming that many heap pages, shared among the heap's workers.

    Even the scan can dirty every page that it reads: the page has changed since the last vacuum, and gets hint bits.
    """
    between = pages_read_between(dead_pages, inputs.dead_density) * inputs.skippable_fraction if stage == "scan" else 0
    pages_read = max(min(pages + between, inputs.pages), pages)
    alone = page_effort(inputs, stage, pages_read, pages, pages_read * inputs.rows / max(inputs.pages, 1), dead_rows)
    # Recording a page's free space is one more hit. For a page with dead items, the scan leaves that to the heap stage.
    recorded = pages_read - min(dead_pages, pages) if stage == "scan" and inputs.indexes else pages_read
    return replace(
        alone,
        seconds=alone.seconds * (inputs.heap_workers + 1) ** (CONTENTION_EXPONENT - 1),
        units=alone.units + recorded * inputs.page_costs.hit,
    )
