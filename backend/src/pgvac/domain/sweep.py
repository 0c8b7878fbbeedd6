"""Turns one database's catalog rows into tables: links TOAST, computes triggers, rolls partitions up."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pgvac.domain import reloptions
from pgvac.domain.option_text import parse_bool
from pgvac.domain.problems import Reason
from pgvac.domain.tables import (
    Counts,
    Index,
    Maintenance,
    Reading,
    Statistics,
    Table,
    TableKey,
    TableKind,
    TableRef,
    distance,
)
from pgvac.domain.triggers import Trigger, Triggers, thresholds

_PG_STATISTIC = 2619
_FIRST_USER_OID = 16384
_KINDS: dict[str, TableKind] = {"r": "table", "m": "materialized_view", "p": "partitioned", "t": "toast"}
_NO_TRIGGER = Trigger(None, None)


@dataclass(frozen=True)
class CatalogRow:
    oid: int
    schema: str
    name: str
    relkind: str
    relpersistence: str
    partition_of: int | None
    toast_oid: int | None
    pages: int
    reltuples: float
    visible_pages: int
    frozen_pages: int | None
    relfrozenxid: int
    relminmxid: int
    options: dict[str, str]
    dead: int
    inserted_since_vacuum: int
    modified_since_analyze: int
    inserted: int
    live: int
    dead_made: int
    hot_updates: int
    vacuums: Maintenance
    analyzes: Maintenance
    shared: bool = False


@dataclass(frozen=True)
class Sweep:
    database_oid: int
    reading: Reading
    standby: bool
    rows: Sequence[CatalogRow]
    indexes: Mapping[int, Sequence[Index]]
    multixact_ceiling: int | None = None


def _is_on(sweep: Sweep, setting: str) -> bool:
    return parse_bool(sweep.reading.settings[setting].text) is True


def _statistics(sweep: Sweep, row: CatalogRow) -> Statistics:
    if sweep.standby:
        return "standby"
    if not _is_on(sweep, "track_counts"):
        return "off"
    # The catalog knows of rows that the counters never saw arrive, and nothing has recounted since.
    recounted = row.vacuums.last_at or row.analyzes.last_at
    return "reset" if not recounted and row.inserted < row.reltuples * 0.99 else "counted"


def _autovacuum_off(sweep: Sweep, row: CatalogRow, enabled: bool) -> Reason | None:
    if sweep.standby:
        return Reason("A standby runs no autovacuum.", "Look at this table on the primary.")
    if row.relkind == "p":
        return Reason(
            "Autovacuum works on the partitions, never on their parent.", "A job with ANALYZE refreshes its statistics."
        )
    if row.relpersistence == "t":
        return Reason("Autovacuum cannot reach a temporary table.", "Only the session that owns it can vacuum it.")
    for setting in ("autovacuum", "track_counts"):
        if not _is_on(sweep, setting):
            return Reason(f"Autovacuum is off on this server ({setting} = off).", f"Turn {setting} on and reload.")
    return None if enabled else Reason("Autovacuum is turned off for this table.", "Reset autovacuum_enabled.")


def _table(sweep: Sweep, row: CatalogRow, parent: CatalogRow | None, toast: CatalogRow | None) -> Table:
    is_toast = row.relkind == "t"
    inherited = parent.options if is_toast and parent else None

    def option(name: str) -> float | None:
        return reloptions.number(name, row.options, sweep.reading.settings, inherited)

    statistics = _statistics(sweep, row)
    counting = statistics in ("counted", "reset")
    limits = thresholds(option, row.reltuples, row.pages, row.frozen_pages)
    values = (row.dead, row.inserted_since_vacuum, row.modified_since_analyze)
    vacuum, insert, analyze = (Trigger(v if counting else None, t) for v, t in zip(values, limits, strict=True))
    if is_toast or row.oid == _PG_STATISTIC:
        analyze = _NO_TRIGGER
    if row.relkind == "p":
        vacuum = insert = analyze = _NO_TRIGGER
    parent_ref = TableRef(str(TableKey(sweep.database_oid, parent.oid)), parent.schema, parent.name) if parent else None
    measured = row.reltuples >= 0
    next_xid = sweep.reading.next_xid
    freeze_max_age = option("autovacuum_freeze_max_age")
    xid_age = distance(next_xid, row.relfrozenxid) if row.relfrozenxid >= 3 else None
    multixact_age = distance(sweep.reading.next_multixact, row.relminmxid) if row.relminmxid else None
    ages: tuple[tuple[int | None, float | None], ...]
    ages = (xid_age, freeze_max_age), (multixact_age, option("autovacuum_multixact_freeze_max_age"))
    ages += ((multixact_age, sweep.multixact_ceiling),)
    reachable = not sweep.standby and row.relpersistence != "t"
    live = row.live if statistics == "counted" else round(max(row.reltuples, 0))
    toast_options = {reloptions.TOAST + name: text for name, text in toast.options.items()} if toast else {}
    return Table(
        key=TableKey(sweep.database_oid, row.oid),
        schema=row.schema,
        name=row.name,
        kind=_KINDS[row.relkind],
        persistence="temporary"
        if row.relpersistence == "t"
        else "unlogged"
        if row.relpersistence == "u"
        else "permanent",
        system=(parent if is_toast and parent else row).oid < _FIRST_USER_OID,
        parent=parent_ref,
        toast_oid=row.toast_oid,
        size_bytes=row.pages * sweep.reading.block_size if measured else None,
        rows=round(row.reltuples) if measured else None,
        dead_rows=row.dead if statistics == "counted" else None,
        visible_share=_share(row.visible_pages, row.pages),
        frozen_share=_share(row.frozen_pages, row.pages),
        frozen_xid=None if xid_age is None else next_xid - xid_age,
        min_multixact=row.relminmxid or None,
        freeze_max_age=None if freeze_max_age is None else int(freeze_max_age),
        statistics=statistics,
        vacuums=row.vacuums if counting else None,
        analyzes=row.analyzes if counting else None,
        reloptions=row.options | toast_options,
        autovacuum_off=_autovacuum_off(sweep, row, enabled=bool(option("autovacuum_enabled"))),
        triggers=Triggers(vacuum, insert, analyze),
        indexes=tuple(i if counting else replace(i, scans=None) for i in sweep.indexes.get(row.oid, ())),
        shared=row.shared,
        forced=reachable and any(age is not None and limit is not None and age > limit for age, limit in ages),
        counts=Counts(live, row.inserted, row.dead_made, row.hot_updates) if counting else None,
        analyzed_rows=round(row.reltuples) if row.relkind == "p" and measured else None,
    )


def _share(part: int | None, pages: int) -> float | None:
    return None if part is None or pages <= 0 else min(part / pages, 1.0)


def _total(parts: Iterable[int | None]) -> int | None:
    total = 0
    for part in parts:
        if part is None:
            return None
        total += part
    return total


def _by_size(shares: Sequence[tuple[float | None, int | None]]) -> float | None:
    known = [(share, size) for share, size in shares if share is not None and size]
    return sum(share * size for share, size in known) / sum(size for _, size in known) if known else None


def _rolled_up(table: Table, parts: Sequence[Table], reading: Reading) -> Table:
    # A partition that was never measured and never written to is simply empty.
    used = [p for p in parts if p.rows is not None or p.kind == "partitioned" or p.triggers.insert.value != 0]
    multixacts = [p.min_multixact for p in parts if p.min_multixact is not None]
    return replace(
        table,
        size_bytes=_total(p.size_bytes for p in used),
        rows=_total(p.rows for p in used),
        dead_rows=_total(p.dead_rows for p in parts),
        visible_share=_by_size([(p.visible_share, p.size_bytes) for p in parts]),
        frozen_share=_by_size([(p.frozen_share, p.size_bytes) for p in parts]),
        frozen_xid=min((p.frozen_xid for p in parts if p.frozen_xid is not None), default=None),
        min_multixact=max(multixacts, key=lambda m: distance(reading.next_multixact, m), default=None),
        statistics=next((p.statistics for p in parts if p.statistics != "counted"), "counted"),
    )


def tables_of(sweep: Sweep) -> list[Table]:
    by_oid = {row.oid: row for row in sweep.rows}
    toast_owners = {row.toast_oid: row for row in sweep.rows if row.toast_oid}
    partitions: dict[int, list[int]] = defaultdict(list)
    tables = {}
    for row in sweep.rows:
        parent = by_oid.get(row.partition_of) if row.partition_of else toast_owners.get(row.oid)
        tables[row.oid] = _table(sweep, row, parent, by_oid.get(row.toast_oid or 0))
        if row.partition_of:
            partitions[row.partition_of].append(row.oid)

    def whole(oid: int) -> Table:
        if tables[oid].kind != "partitioned":
            return tables[oid]
        return _rolled_up(tables[oid], [whole(part) for part in partitions[oid]], sweep.reading)

    return [whole(oid) for oid in tables]
