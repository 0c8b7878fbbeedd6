"""Turns one database's catalog rows into tables, with their triggers."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from pgvac.domain.problems import Reason
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import SETTING_NAMES
from pgvac.domain.tables.tables import (
    Counts,
    DatabaseReading,
    Index,
    Maintenance,
    Statistics,
    Table,
    TableKey,
    TableKind,
    TableRef,
    distance,
)
from pgvac.domain.tables.triggers import Trigger, Triggers, thresholds

_PG_STATISTIC = 2619
_FIRST_USER_OID = 16384
_KINDS: dict[str, TableKind] = {"r": "table", "m": "materialized_view", "p": "partitioned", "t": "toast"}
_NO_TRIGGER = Trigger(None, None)
# Raise it when a row comes to mean a different table, so that stored ones are made anew.
_EDITION = 1


class CatalogRow(NamedTuple):
    oid: int
    schema: str
    name: str
    relkind: str
    relpersistence: str
    parent_oid: int | None
    """Of the partitioned table of a partition, or the table of a TOAST relation."""
    parent_schema: str
    parent_name: str
    owner_options: dict[str, str]
    toast_oid: int | None
    toast_options: dict[str, str]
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
    shared: bool
    children: Sequence[int] | None
    hypertable: bool
    indexes: Sequence[Index]
    fingerprint: int


@dataclass(frozen=True)
class Sweep:
    database_oid: int
    reading: DatabaseReading
    standby: bool
    counts_frozen_pages: bool
    multixact_ceiling: int | None = None
    cluster: int = 0
    has_timescaledb: bool = False

    def key(self, oid: int) -> TableKey:
        return TableKey(self.database_oid, oid, self.cluster)

    @property
    def salt(self) -> int:
        """Part of every fingerprint: what all tables depend on, but for the ages that force a vacuum."""
        reading = self.reading
        settings = [(name, s.text, s.source) for name in SETTING_NAMES if (s := reading.settings.get(name))]
        facts = _EDITION, settings, self.standby, reading.block_size, reading.next_xid >> 31
        return int.from_bytes(hashlib.blake2b(repr(facts).encode(), digest_size=8).digest(), signed=True)


Swept = tuple[Table, int]
"""With its fingerprint."""


def _is_on(sweep: Sweep, setting: str) -> bool:
    return sweep.reading.settings[setting].text == "on"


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


def _table(sweep: Sweep, row: CatalogRow, option: Callable[[str], float | None]) -> Table:
    is_toast = row.relkind == "t"
    statistics = _statistics(sweep, row)
    counting = statistics in ("counted", "reset")
    limits = thresholds(option, row.reltuples, row.pages, row.frozen_pages)
    values = (row.dead, row.inserted_since_vacuum, row.modified_since_analyze) if counting else (None,) * 3
    vacuum, insert, analyze = map(Trigger, values, limits)
    if is_toast or row.oid == _PG_STATISTIC:
        analyze = _NO_TRIGGER
    if row.relkind == "p":
        vacuum = insert = analyze = _NO_TRIGGER
    parent = None
    if row.parent_oid:
        parent = TableRef(str(sweep.key(row.parent_oid)), row.parent_schema, row.parent_name)
    measured = row.reltuples >= 0
    next_xid = sweep.reading.next_xid
    freeze_max_age = option("autovacuum_freeze_max_age")
    multixact_max_age = option("autovacuum_multixact_freeze_max_age")
    xid_age = distance(next_xid, row.relfrozenxid) if row.relfrozenxid >= 3 else None
    multixact_age = distance(sweep.reading.next_multixact, row.relminmxid) if row.relminmxid else None
    ages: tuple[tuple[int | None, float | None], ...]
    ages = (xid_age, freeze_max_age), (multixact_age, multixact_max_age), (multixact_age, sweep.multixact_ceiling)
    reachable = not sweep.standby and row.relpersistence != "t"
    live = row.live if statistics == "counted" else round(max(row.reltuples, 0))
    toast_options = {reloptions.TOAST + name: text for name, text in row.toast_options.items()}
    return Table(
        key=sweep.key(row.oid),
        schema=row.schema,
        name=row.name,
        kind=_KINDS[row.relkind],
        persistence="temporary"
        if row.relpersistence == "t"
        else "unlogged"
        if row.relpersistence == "u"
        else "permanent",
        system=(row.parent_oid if is_toast and row.parent_oid else row.oid) < _FIRST_USER_OID,
        parent=parent,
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
        indexes=tuple(row.indexes if counting else (replace(index, scans=None) for index in row.indexes)),
        shared=row.shared,
        forced=reachable and any(age is not None and limit is not None and age > limit for age, limit in ages),
        counts=Counts(live, row.inserted, row.dead_made, row.hot_updates) if counting else None,
        analyzed_rows=round(row.reltuples) if row.relkind == "p" and measured else None,
        multixact_freeze_max_age=None if multixact_max_age is None else int(multixact_max_age),
        children=tuple(row.children or ()),
        hypertable=row.hypertable,
    )


def _share(part: int | None, pages: int) -> float | None:
    return None if part is None or pages <= 0 else min(part / pages, 1.0)


def tables_of(sweep: Sweep, rows: Iterable[CatalogRow]) -> list[Swept]:
    """A partitioned one has only its own figures yet."""
    readers: dict[object, Callable[[str], float | None]] = {}
    swept = []
    for row in rows:
        # Most tables have the same options.
        if (key := (*row.options.items(), None, *row.owner_options.items())) not in readers:
            readers[key] = cache(
                partial(
                    reloptions.number, own=row.options, settings=sweep.reading.settings, main_table=row.owner_options
                )
            )
        swept.append((_table(sweep, row, readers[key]), row.fingerprint))
    return swept
