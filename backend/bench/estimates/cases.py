"""Generates tables, the writes that they get and ways to vacuum them, from a random seed."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Starter = Literal["job", "session", "autovacuum"]
_STARTERS: tuple[Starter, ...] = ("job", "autovacuum", "session")
_BTREES = [f"btree ({key})" for key in ("id", "a", "b", "note", "at", "c", "a, b")]
_RANDOM = "(random() * 1e9)::int"
_COLUMNS = {
    "id": "n::int8",
    "a": _RANDOM,
    "b": _RANDOM,
    "c": _RANDOM,
    "unindexed": "0",
    "note": "md5(n::text)",
    "at": "now() + n * interval '1 s'",
}
# The tables are small. The first makes them like tables far larger than the cache, and the second holds them.
_SHARED_BUFFERS = ("4MB", "256MB")


@dataclass(frozen=True)
class Vacuum:
    churn: Sequence[str]
    """These statements make its dead rows."""
    started_by: Starter
    """The console knows a job's settings and autovacuum's, but not those of another session."""
    workers: int
    passes: int
    throttled_s: float | None
    """The cost-based delay is set so that it takes about this long."""


@dataclass(frozen=True)
class Case:
    """A table called `t`, and its vacuums."""

    name: str
    shared_buffers: str
    load: Sequence[str]
    vacuums: Sequence[Vacuum]
    writes: Sequence[str] = ()
    """These statements are repeated while it is vacuumed."""
    crowded: bool = False
    """Other autovacuum workers come and go, and take their part of the cost limit."""


@dataclass(frozen=True)
class _Table:
    rows: int
    columns: dict[str, str]
    indexes: Sequence[str]
    fillfactor: int = 100

    def select(self, first: int | str, last: int | str) -> str:
        columns = ", ".join(f"{expression} AS {name}" for name, expression in self.columns.items())
        return f"SELECT {columns} FROM generate_series({first}, {last}) n"

    def create(self, rows: int) -> list[str]:
        options = f"autovacuum_enabled = false, fillfactor = {self.fillfactor}"
        return [
            f"CREATE TABLE t WITH ({options}) AS {self.select(1, rows)}",
            *(f"CREATE INDEX ON t USING {index}" for index in self.indexes),
        ]

    @property
    def load(self) -> list[str]:
        return [*self.create(self.rows), "VACUUM ANALYZE t"]


def _table(rng: random.Random, btrees: int, *others: str, megabytes: float = 16, **columns: str) -> _Table:
    padding = rng.choice([20, 80, 200])
    rows = round(rng.uniform(0.8, 1.2) * megabytes * 1e6 / (padding + 110))
    indexes = _BTREES[:btrees]
    if rng.random() < 0.25:
        # The oldest index is not always in the heap's order.
        indexes = _BTREES[1 : btrees + 1]
    return _Table(rows, _COLUMNS | columns | {"padding": f"repeat('x', {padding})"}, [*indexes, *others])


def _everywhere(rng: random.Random, _rows: int) -> str:
    return f"random() < {rng.choice([0.03, 0.08, 0.15, 0.3])}"


def _bunched(rng: random.Random, rows: int) -> str:
    length = round(rows * rng.choice([0.1, 0.2, 0.35, 0.5]))
    first = rng.choice([0, rng.randrange(rows - length), rows - length])
    return f"id BETWEEN {first} AND {first + length} AND random() < {rng.choice([0.3, 0.6, 0.9])}"


def _in_clusters(rng: random.Random, rows: int) -> str:
    period = rows // rng.choice([3, 5, 8])
    return f"id % {period} < {period // rng.choice([3, 6])} AND random() < 0.8"


def _anywhere(rng: random.Random, rows: int) -> str:
    return rng.choice([_everywhere, _everywhere, _bunched, _in_clusters])(rng, rows)


def _churn(rng: random.Random, where: str) -> list[str]:
    change = rng.choice(["DELETE FROM t", f"UPDATE t SET a = {_RANDOM}"])
    # After a checkpoint the changed pages are clean, so vacuum pays for dirtying them again.
    return [f"{change} WHERE {where}", *rng.choice([[], ["CHECKPOINT"], ["CHECKPOINT"]])]


def _vacuum(rng: random.Random, churn: Sequence[str], starters: Sequence[Starter] = _STARTERS) -> Vacuum:
    return Vacuum(churn, rng.choice(starters), rng.choice([0, 0, 1, 2]), rng.choice([1, 1, 1, 2]), rng.uniform(12, 15))


def _once(rng: random.Random, name: str, table: _Table, where: Callable[[random.Random, int], str] = _anywhere) -> Case:
    return Case(name, rng.choice(_SHARED_BUFFERS), table.load, [_vacuum(rng, _churn(rng, where(rng, table.rows)))])


def _idle(rng: random.Random) -> Iterator[Case]:
    for btrees, others in ((0, ()), (1, ()), (2, ("hash (c)",)), (4, ("brin (at)",)), (6, ())):
        yield _once(rng, f"{btrees + len(others)}i", _table(rng, btrees, *others))


def _bunched_rows(rng: random.Random) -> Iterator[Case]:
    for btrees in (1, 2, 3, 4, 5):
        yield _once(rng, f"{btrees}i", _table(rng, btrees), _bunched)


def _large(rng: random.Random) -> Iterator[Case]:
    table = _table(rng, 3, megabytes=4000)
    vacuums = [_vacuum(rng, [f"DELETE FROM t WHERE {_everywhere(rng, table.rows)}"]) for _ in range(3)]
    yield Case("3i", "128MB", table.load, [replace(vacuum, throttled_s=None) for vacuum in vacuums])


def _concurrent_writes(rng: random.Random) -> Iterator[Case]:
    for name in ("updates", "hot", "queue", "ranges", "crowded"):
        table = _table(rng, 0, *_BTREES[: rng.choice([2, 3, 4])])
        table = replace(table, fillfactor=85 if name == "hot" else 100)
        any_id = f"(SELECT (random() * {table.rows})::int)"
        scattered = f"id IN ({', '.join([any_id] * 10)})"
        newest = "(SELECT max(id) FROM t)"
        writes = {
            "hot": [f"UPDATE t SET unindexed = unindexed + 1 WHERE {scattered}"],
            "queue": [
                f"INSERT INTO t {table.select(f'{newest} + 1', f'{newest} + 40')}",
                "DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY id LIMIT 40)",
            ],
            "ranges": [f"UPDATE t SET a = {_RANDOM} FROM {any_id} AS pick (low) WHERE id BETWEEN low AND low + 50"],
        }.get(name, [f"UPDATE t SET a = {_RANDOM} WHERE {scattered}"])
        case = replace(_once(rng, name, table), writes=writes, crowded=name == "crowded")
        yield replace(case, vacuums=[replace(case.vacuums[0], started_by="autovacuum")]) if case.crowded else case


def _stale_statistics(rng: random.Random) -> Iterator[Case]:
    for name in ("unanalyzed", "grown", "reset", "overcounted", "rolled_back"):
        table = _table(rng, rng.choice([1, 2, 3, 4]))
        load, churn, starters = table.load, _churn(rng, _anywhere(rng, table.rows)), _STARTERS
        if name == "unanalyzed":
            load = [*table.create(0), f"INSERT INTO t {table.select(1, table.rows)}"]
        elif name == "grown":
            at_first = table.rows // rng.choice([3, 10])
            load = [*table.create(at_first), "VACUUM ANALYZE t", f"INSERT INTO t {table.select(at_first, table.rows)}"]
        elif name == "reset":
            churn, starters = [*churn, "SELECT pg_stat_reset()"], ("job", "session")
        elif name == "overcounted":
            # The count of changes since ANALYZE includes many that a vacuum has already dealt with.
            load = [*load, f"UPDATE t SET a = {_RANDOM} WHERE random() < 0.4", "VACUUM t"]
        else:
            # The count of changes since ANALYZE leaves these out.
            churn = ["BEGIN", f"UPDATE t SET a = {_RANDOM} WHERE {_anywhere(rng, table.rows)}", "ROLLBACK", *churn[1:]]
        yield Case(name, rng.choice(_SHARED_BUFFERS), load, [_vacuum(rng, churn, starters)])


def _earlier_runs(rng: random.Random) -> Iterator[Case]:
    for shared_buffers in _SHARED_BUFFERS:
        table = _table(rng, rng.choice([2, 3, 5]))
        where = rng.choice([_everywhere, _bunched, _in_clusters])
        # The workload stays the same in kind, but not in amount or place.
        first = _vacuum(rng, _churn(rng, "{where}"))
        churns = ([statement.format(where=where(rng, table.rows)) for statement in first.churn] for _ in range(4))
        yield Case(f"{len(table.indexes)}i", shared_buffers, table.load, [replace(first, churn=c) for c in churns])


def _gist(rng: random.Random) -> Iterator[Case]:
    columns = {"place": "point(random(), random())", "span": "int4range(n::int, n::int + 1 + (random() * 500)::int)"}
    for keys in (["place"], ["span"], ["place", "span"], ["place"], ["span"]):
        table = _table(rng, rng.choice([0, 1, 2]), *(f"gist ({key})" for key in keys), megabytes=12, **columns)
        yield _once(rng, "+".join(keys), table)


def _gin(rng: random.Random) -> Iterator[Case]:
    # Few distinct keys make posting trees, and many make a large entry tree.
    for keys in (20, 500, 5000, 50_000, 1_000_000):
        tags = f"ARRAY[{', '.join([f'(random() * {keys})::int'] * rng.choice([3, 6]))}]"
        index = f"gin (tags) WITH (fastupdate = {rng.choice(['on', 'off'])})"
        yield _once(rng, f"{keys}keys", _table(rng, rng.choice([0, 1, 2]), index, megabytes=12, tags=tags))


def _hnsw(rng: random.Random) -> Iterator[Case]:
    for others in ((), ("ivfflat (embedding vector_l2_ops)",)):
        dimensions, rows = rng.choice([32, 64]), rng.randrange(30_000, 36_000)
        vector = f"(SELECT array_agg(random()) FROM generate_series(1, {dimensions}) WHERE n > 0)::vector({dimensions})"
        indexes = ["btree (id)", "hnsw (embedding vector_l2_ops)", *others]
        table = _Table(rows, {"id": "n", "embedding": vector}, indexes)
        churns = ([f"DELETE FROM t WHERE random() < {rng.choice([0.1, 0.15, 0.25])}"] for _ in range(3))
        vacuums = [replace(_vacuum(rng, churn), passes=1, throttled_s=None) for churn in churns]
        yield Case(f"{dimensions}d", "256MB", ["CREATE EXTENSION IF NOT EXISTS vector", *table.load], vacuums)


GROUPS: dict[str, Callable[[random.Random], Iterator[Case]]] = {
    "idle": _idle,
    "large": _large,
    "bunched": _bunched_rows,
    "writes": _concurrent_writes,
    "stale": _stale_statistics,
    "repeated": _earlier_runs,
    "gist": _gist,
    "gin": _gin,
    "hnsw": _hnsw,
}


def cases(group: str, flavour: str, seed: int) -> list[Case]:
    return list(GROUPS[group](random.Random(f"{group} {flavour} {seed}")))
