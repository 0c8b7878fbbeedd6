"""What a sweep reads of the stored tables, and writes to them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, false, func, select

from pgvac.domain.tables.partitions import PartitionFigures, is_unused
from pgvac.domain.tables.sweep import Sweep, Swept
from pgvac.domain.tables.tables import Table, searchable
from pgvac.store.db.engine import batches, upsert
from pgvac.store.db.schema import tables

_PART = tables.c[
    "size_bytes",
    "row_count",
    "dead_rows",
    "visible_share",
    "frozen_share",
    "frozen_xid",
    "min_multixact",
    "statistics",
    "unused",
]


def _these(server_id: str, sweep: Sweep) -> ColumnElement[bool]:
    return (tables.c.server_id == server_id) & (tables.c.database_oid == sweep.database_oid)


def _row(server_id: str, table: Table, fingerprint: int, due_since: datetime | None) -> dict[str, Any]:
    ages = table.kind != "partitioned" and table.persistence != "temporary"
    due = table.due
    return {
        "server_id": server_id,
        "database_oid": table.key.database_oid,
        "oid": table.key.oid,
        "parent_id": table.parent and table.parent.id,
        "search_name": searchable(f"{table.schema}.{table.name}"),
        "kind": table.kind,
        "system": table.system,
        "due": due,
        "trigger_share": table.triggers.nearest_share,
        "size_bytes": table.size_bytes,
        "row_count": table.rows,
        "dead_rows": table.dead_rows,
        "visible_share": table.visible_share,
        "frozen_share": table.frozen_share,
        "frozen_xid": table.frozen_xid,
        "statistics": table.statistics,
        "unused": is_unused(table),
        "last_vacuum_at": table.vacuums and table.vacuums.last_at,
        "due_since": due_since if due else None,
        "needs_vacuum": table.needs_vacuum,
        "forced": table.forced,
        "neglected": table.kind == "partitioned" or table.statistics == "reset" or table.triggers.analyze.due,
        "forced_xid": table.frozen_xid + table.freeze_max_age
        if ages and table.frozen_xid and table.freeze_max_age
        else None,
        "min_multixact": table.min_multixact,
        "multixact_freeze_max_age": table.multixact_freeze_max_age if ages else None,
        "fingerprint": fingerprint,
        "document": table,
    }


def _forced_now(sweep: Sweep) -> ColumnElement[bool]:
    if sweep.standby:
        return false()
    age = (sweep.reading.next_multixact + 2**32 + 2**31 - tables.c.min_multixact) % 2**32 - 2**31
    forced = (tables.c.forced_xid < sweep.reading.next_xid) | (age > tables.c.multixact_freeze_max_age)
    if sweep.multixact_ceiling is not None:
        forced |= (age > sweep.multixact_ceiling) & tables.c.multixact_freeze_max_age.is_not(None)
    return func.coalesce(forced, false())


def fingerprints(conn: Connection, server_id: str, sweep: Sweep) -> dict[int, int | None]:
    """None where a table can change though its row does not: by its age, or with its partitions."""
    settled = (tables.c.kind != "partitioned") & (tables.c.forced == _forced_now(sweep))
    query = select(tables.c.oid, case((settled, tables.c.fingerprint))).where(_these(server_id, sweep))
    return dict(conn.execute(query).all())


def save(conn: Connection, server_id: str, sweep: Sweep, swept: Sequence[Swept]) -> list[tuple[Table | None, Table]]:
    """Gives those that have changed, each after what it was."""
    query = select(*tables.c["oid", "document", "fingerprint", "due_since"]).where(_these(server_id, sweep))
    stored = {
        oid: rest
        for oids in batches(table.key.oid for table, _ in swept)
        for oid, *rest in conn.execute(query.where(tables.c.oid.in_(oids)))
    }
    rows, changed = [], []
    for table, fingerprint in swept:
        was, had, due_since = stored.get(table.key.oid, (None, None, None))
        if was != table:
            changed.append((was, table))
        elif had == fingerprint:
            continue
        unserved = was and (was.vacuums, was.analyzes) == (table.vacuums, table.analyzes)
        rows.append(_row(server_id, table, fingerprint, (unserved and due_since) or sweep.reading.at))
    upsert(conn, tables, rows)
    return changed


def remove(conn: Connection, server_id: str, sweep: Sweep, oids: Collection[int]) -> None:
    for batch in batches(oids):
        conn.execute(delete(tables).where(_these(server_id, sweep), tables.c.oid.in_(batch)))


def leaves(conn: Connection, server_id: str, sweep: Sweep) -> dict[str, list[PartitionFigures]]:
    """By their parent's id."""
    query = select(tables.c.parent_id, *_PART).order_by(tables.c.oid)
    query = query.where(_these(server_id, sweep), tables.c.kind == "table", tables.c.parent_id.is_not(None))
    found = defaultdict(list)
    for row in conn.execute(query).all():
        found[row[0]].append(PartitionFigures._make(row[1:]))
    return found


def summary(conn: Connection, server_id: str, sweep: Sweep) -> dict[str, int | None]:
    own = ~tables.c.system
    query = select(func.count().filter(own), func.count().filter(own & tables.c.due), func.min(tables.c.frozen_xid))
    table_count, due_count, frozen_xid = conn.execute(query.where(_these(server_id, sweep))).one()
    age = None if frozen_xid is None else max(sweep.reading.next_xid - frozen_xid, 0)
    return {"table_count": table_count, "due_count": due_count, "oldest_xid_age": age}
