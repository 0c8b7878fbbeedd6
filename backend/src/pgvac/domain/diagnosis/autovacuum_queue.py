"""Plays through the vacuums that autovacuum has ahead of it, to find when each database's age falls.

This follows do_start_worker() and do_autovacuum() in the server's autovacuum.c:

- A free worker goes to the oldest database, for as long as that is old.
- A worker stays in its database until no table there is waiting. Only then does it update the database's age.
- Throttled workers share one cost limit, so each of three runs at a third of the speed.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True, eq=False)
class QueuedVacuum:
    database_oid: int
    seconds: float
    """How long it takes if it has the cost limit to itself."""
    shares_cost_limit: bool
    running: Literal["autovacuum", "manual"] | None = None
    age: int = 0
    """The age of its relation. It is 0 for an ordinary vacuum, which matters only because it takes a worker."""
    relations: int = 1
    unthrottled_seconds: float = 0


@dataclass(frozen=True)
class AgeUpdate:
    """A worker updates a database's age. Until then, the server goes by `age_before`."""

    seconds: float
    database_oid: int
    age_before: int
    relations: int
    """How many old relations have been frozen by then, in all databases."""
    unthrottled_seconds: float
    """How long those relations take with no cost-based delay."""


def _run_until_one_ends(seconds_left: dict[QueuedVacuum, float]) -> tuple[QueuedVacuum, float]:
    """Takes the vacuum that ends first out of `seconds_left`, and returns it with the time that has passed."""
    sharing = sum(vacuum.shares_cost_limit for vacuum in seconds_left)
    slowdown = {vacuum: sharing if vacuum.shares_cost_limit else 1 for vacuum in seconds_left}
    ended = min(seconds_left, key=lambda vacuum: seconds_left[vacuum] * slowdown[vacuum])
    passed_s = seconds_left.pop(ended) * slowdown[ended]
    for vacuum in seconds_left:
        seconds_left[vacuum] -= passed_s / slowdown[vacuum]
    return ended, passed_s


def age_updates(
    vacuums: Sequence[QueuedVacuum], database_ages: Mapping[int, int], max_workers: int
) -> Iterator[AgeUpdate]:
    """Within a database, `vacuums` are in the order in which autovacuum takes them."""
    waiting: dict[int, deque[QueuedVacuum]] = defaultdict(deque)
    unfrozen: dict[int, set[QueuedVacuum]] = defaultdict(set)
    for vacuum in vacuums:
        if not vacuum.running:
            waiting[vacuum.database_oid].append(vacuum)
        if vacuum.age:
            unfrozen[vacuum.database_oid].add(vacuum)
    ages = {oid: max(database_ages.get(oid, 0), *(vacuum.age for vacuum in old)) for oid, old in unfrozen.items()}
    seconds_left = {vacuum: vacuum.seconds for vacuum in vacuums if vacuum.running}
    clock_s, relations, unthrottled_s = 0.0, 0, 0.0

    def start_next(database_oid: int) -> None:
        vacuum = waiting[database_oid].popleft()
        seconds_left[vacuum] = vacuum.seconds

    while ages:
        oldest = max(ages, key=lambda oid: ages[oid])
        while waiting[oldest] and sum(vacuum.running != "manual" for vacuum in seconds_left) < max_workers:
            start_next(oldest)
        ended, passed_s = _run_until_one_ends(seconds_left)
        clock_s, oid = clock_s + passed_s, ended.database_oid
        if ended.age:
            unfrozen[oid].remove(ended)
            relations, unthrottled_s = relations + ended.relations, unthrottled_s + ended.unthrottled_seconds
        if waiting[oid] and ended.running != "manual":
            start_next(oid)
        elif oid in ages:
            yield AgeUpdate(clock_s, oid, ages.pop(oid), relations, unthrottled_s)
            if unfrozen[oid]:
                ages[oid] = max(vacuum.age for vacuum in unfrozen[oid])
