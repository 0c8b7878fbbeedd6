"""Predicts how tables settle when they share autovacuum's workers and its cost budget.

Each table goes round a cycle: rows die until it is due, it waits for a worker, and it is vacuumed and perhaps analyzed.
A vacuum is slower the more others share the budget, and a table waits longer the more others are ahead of it. Both
depend on how much of its cycle each other table spends waiting or running, so the model repeats until that settles.
This is mean value analysis of a closed queueing network, with Schweitzer's approximation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.diagnosis.tuning_plan.capacity import Budget, Capacity
from pgvac.domain.diagnosis.tuning_plan.run_costs import Work

WEEK_S = 7 * 86_400
"""Predictions look this far ahead."""
_MAX_ROUNDS, _SETTLED = 60, 0.005
# The counter of dead rows starts again from those that died during the vacuum and that its scan met: about half.
_LEFT_BY_VACUUM = 0.5
# A vacuum is taken to cost at most this many times the measured one, however late it comes.
_MAX_GROWTH = 4
# A wait that is at least this likely at any one moment shows in a table's peak.
_NOTICEABLE_CHANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class TableLoad:
    """The work that one table gives autovacuum."""

    due_after_s: float
    """The time from no dead or inserted rows to the first threshold."""
    dead_per_second: float
    inserts_per_second: float
    dead_rows: int
    inserted_rows: int
    min_peak_dead_rows: float
    """Batches, or a cause that pgvac does not know, take the table this high whatever the settings are."""
    min_peak_inserted_rows: float
    vacuum: Work
    vacuum_interval_s: float
    """`vacuum` is the work of a vacuum that comes this long after the last."""
    growth: float
    """The work grows with this power of the interval: 0 if every vacuum reads everything, and 1 if only what is new."""
    analyze: Work
    analyzes_per_second: float
    own_budget: Budget | None

    def vacuum_after(self, interval_s: float) -> Work:
        return self.vacuum.times(min((interval_s / self.vacuum_interval_s) ** self.growth, _MAX_GROWTH))

    def demand(self, naptime_s: float) -> Work:
        """Returns the work per second, if a worker came as soon as the table was due and took no time."""
        interval_s = self.due_after_s + naptime_s / 2
        vacuum = self.vacuum_after(interval_s).times(1 / interval_s)
        analyze = self.analyze.times(min(self.analyzes_per_second, 1 / naptime_s))
        return Work(vacuum.awake_s + analyze.awake_s, vacuum.units + analyze.units)


@dataclass(frozen=True)
class TableState:
    vacuum_s: float
    cycle_s: float
    peak_dead_rows: float
    peak_inserted_rows: float


@dataclass(slots=True)
class _Cycle:
    load: TableLoad
    seconds: float
    vacuum_s: float = 0
    analyze_s: float = 0
    analyzes: float = 0
    queued_s: float = 0
    presence: float = 0
    """The fraction of the time for which the table has a worker, or queues for one."""

    @property
    def busy_s(self) -> float:
        return self.vacuum_s + self.analyzes * self.analyze_s

    @property
    def until_due_s(self) -> float:
        """An ANALYZE that is due at the same time keeps the next vacuum from starting."""
        return max(self.load.due_after_s - _LEFT_BY_VACUUM * self.vacuum_s, self.analyze_s * min(self.analyzes, 1))


def _advance(cycles: Sequence[_Cycle], capacity: Capacity) -> float:
    """Works out each cycle again from the others' last ones, and returns how far the total presence has moved."""
    present = sum(cycle.presence for cycle in cycles)
    busy = sum(cycle.busy_s / cycle.seconds for cycle in cycles)
    busy_sharing = sum(cycle.busy_s / cycle.seconds for cycle in cycles if not cycle.load.own_budget)
    mean_busy_s = busy / sum(1 / cycle.seconds for cycle in cycles)
    sharing_fraction, shared_sleep_s = busy_sharing / busy if busy else 1, capacity.budget.sleep_per_unit_s
    moved = 0.0
    for cycle in cycles:
        load, others = cycle.load, max(present - cycle.presence, 0)
        if load.own_budget:
            sleep_per_unit_s = load.own_budget.sleep_per_unit_s
        else:
            sleep_per_unit_s = shared_sleep_s * (1 + min(others, capacity.workers - 1) * sharing_fraction)
        cycle.queued_s = max(others + 1 - capacity.workers, 0) * mean_busy_s / capacity.workers
        cycle.vacuum_s = load.vacuum_after(cycle.seconds).seconds(sleep_per_unit_s)
        cycle.analyze_s = load.analyze.seconds(sleep_per_unit_s)
        visits = 1 + load.due_after_s * min(load.analyzes_per_second, 1 / (capacity.naptime_s + cycle.queued_s))
        cycle.analyzes = min(load.analyzes_per_second * cycle.seconds, visits)
        cycle.seconds = cycle.until_due_s + capacity.naptime_s / 2 + cycle.queued_s + cycle.vacuum_s
        # Going only half of the way keeps the rounds from swinging.
        step = (min((cycle.queued_s + cycle.busy_s) / cycle.seconds, 1) - cycle.presence) / 2
        cycle.presence += step
        moved += abs(step)
    return moved / max(present, 1)


def _longest_wait_s(cycles: Sequence[_Cycle], workers: int) -> float:
    """Returns how long a table waits when long vacuums happen to hold every worker at once."""
    # The chances that 0, 1 and so on of the vacuums so far are running. The last entry stands for every worker.
    chances = [1.0] + [0.0] * workers
    for cycle in sorted(cycles, key=lambda cycle: -cycle.vacuum_s):
        running = min(cycle.vacuum_s / cycle.seconds, 1)
        chances[workers] += chances[workers - 1] * running
        for count in reversed(range(workers)):
            chances[count] = chances[count] * (1 - running) + (chances[count - 1] * running if count else 0)
        if chances[workers] >= _NOTICEABLE_CHANCE:
            return cycle.vacuum_s / 2
    return 0.0


def steady_state(loads: Sequence[TableLoad], capacity: Capacity) -> list[TableState]:
    """Returns the state of each table, in the order of `loads`."""
    if not loads:
        return []
    cycles = [_Cycle(load, load.due_after_s + capacity.naptime_s) for load in loads]
    for round_number in range(_MAX_ROUNDS):
        if _advance(cycles, capacity) < _SETTLED and round_number >= 2:
            break
    longest_wait_s = _longest_wait_s(cycles, capacity.workers) if len(cycles) > capacity.workers else 0

    def state(cycle: _Cycle) -> TableState:
        load, left_s = cycle.load, _LEFT_BY_VACUUM * cycle.vacuum_s
        wait_s = capacity.naptime_s + max(cycle.queued_s, longest_wait_s)
        # The counters rise until the vacuum ends.
        gathering_s = left_s + cycle.until_due_s + wait_s + cycle.vacuum_s
        dead_rows = min(load.dead_per_second * gathering_s, load.dead_rows + load.dead_per_second * WEEK_S)
        inserted = min(load.inserts_per_second * gathering_s, load.inserted_rows + load.inserts_per_second * WEEK_S)
        peaks = max(dead_rows, load.min_peak_dead_rows), max(inserted, load.min_peak_inserted_rows)
        return TableState(cycle.vacuum_s, cycle.seconds, *peaks)

    return [state(cycle) for cycle in cycles]


def total_demand(loads: Sequence[TableLoad], naptime_s: float) -> Work:
    """Returns the work per second. Its cost units are only those of the tables that share the budget."""
    demands = [(load.demand(naptime_s), load.own_budget) for load in loads]
    return Work(sum(work.awake_s for work, _ in demands), sum(work.units for work, own in demands if not own))
