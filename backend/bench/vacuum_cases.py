"""Generates tables, and ways to vacuum them, from a random seed."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.vacuum_options import VacuumOptions

_KEYS = ["id", "a", "b", "c", "note", "at", "d", "a, b"]


@dataclass(frozen=True)
class Workload:
    name: str
    large: bool
    """Its vacuum lasts long enough even without a cost-based delay."""
    indexes: int
    statements: list[str]


@dataclass(frozen=True)
class Case:
    workload: Workload
    started_by: Literal["job", "session", "autovacuum"]
    """The console knows a job's settings and autovacuum's, but not those of another session."""
    workers: int
    passes: int
    throttled_seconds: float | None

    @property
    def name(self) -> str:
        speed = "throttled" if self.throttled_seconds else "free"
        return f"{self.workload.name}-{self.started_by}-{self.workers}w-{self.passes}p-{speed}"

    def options(self, pages: int, index_pages: int, dead_pages: int, patched: bool) -> VacuumOptions:
        """The options are rough, since they only have to make the run long enough and its memory run out."""
        index_work = index_pages * self.passes * 0.8 * (dead_pages / pages) ** 0.3
        units = 22 * (dead_pages * (2 if self.workload.indexes else 1) + index_work)
        limit = min(max(round(units * 0.004 / (self.throttled_seconds or 1)), 20), 10_000)
        # With less, a stock server's dead-row memory is full while nearly empty, and every few pages take a pass.
        min_kb = 64 if patched else 1100 if self.workers else 200
        memory_kb = max(dead_pages * (11 if patched else 40) // 1024 // self.passes, min_kb)
        return VacuumOptions(
            parallel=self.workers,
            parallel_heap=patched and self.workers > 0,
            cost_delay_ms=4 if self.throttled_seconds else 0,
            cost_limit=limit,
            maintenance_work_mem_kb=memory_kb if self.passes > 1 else 262_144,
        )


def _workload(rng: random.Random, indexes: int, large: bool) -> Workload:
    padding, every = rng.choice([10, 50, 120, 250]), rng.choice([3, 5, 10, 20])
    megabytes = rng.uniform(0.9, 1.1) * (7000 if large else 260)
    rows = round(megabytes * 1e6 / ((padding + 85) * (1.8 if indexes else 1) + 28 * indexes))
    # Dead rows lie all over the table, in one half, or in a few clusters.
    places = [f"a % {every} = 0"] * 3 + [f"id <= {rows // 2} AND a % 2 = 0", f"id > {rows // 2} AND a % 3 = 0"]
    where = rng.choice(places if large else [*places, *[f"id % {rows // 3} < {rows // 20} AND a % 10 > 0"] * 2])
    methods = ["btree"] * indexes
    if indexes >= 3 and not large:
        methods[2] = rng.choice(["btree", "hash", "brin"])
    column = "(random() * 1e9)::int"
    statements = [
        "CREATE TABLE t WITH (autovacuum_enabled = false) AS"
        f" SELECT n::int8 AS id, {column} AS a, {column} AS b, {column} AS c, {column} AS d, to_hex(n) AS note,"
        f" now() + n * interval '1 s' AS at, repeat('x', {padding})::char({padding}) AS padding"
        f" FROM generate_series(1, {rows}) n",
        *(f"CREATE INDEX ON t USING {method} ({key})" for method, key in zip(methods, _KEYS, strict=False)),
        "VACUUM ANALYZE t",
        f"DELETE FROM t WHERE {where}",
    ]
    return Workload(f"{'large' if large else 'small'}{indexes}", large, indexes, statements)


def cases(seed: int, each: int) -> Iterator[tuple[Workload, list[Case]]]:
    rng = random.Random(seed)
    sizes = [(0, False), (1, False), (rng.choice([2, 3]), False), (rng.choice([4, 5, 6]), False), (8, False)]
    sizes += [(rng.choice([0, 1]), True), (rng.choice([2, 3, 4]), True), (rng.choice([6, 8]), True)]
    for indexes, large in sizes:
        workload = _workload(rng, indexes, large)
        starters: list[Literal["job", "session", "autovacuum"]] = ["job", "session", "autovacuum"]
        rng.shuffle(starters)
        yield (
            workload,
            [
                Case(
                    workload,
                    starters[n % 3],
                    workers=rng.choice([1, 2]) if n % 2 else 0,
                    passes=rng.choice([2, 3, 5]) if indexes and (n + 1) % 4 >= 2 else 1,
                    throttled_seconds=None if large else rng.uniform(15, 19) * (1.3 if n % 2 else 1),
                )
                for n in range(each)
            ],
        )
