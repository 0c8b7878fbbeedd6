"""What is being vacuumed right now, and by which processes?

Three kinds of server answer in three ways. The patched one reports every process. Stock 14 to 18
report the leader, and its workers show only in pg_stat_activity. Later versions give each worker
a progress row of its own.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pgvac.domain.runs.progress import WAITING, Cost, Counters, Progress, ProgressSample, VacuumProcess
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

Row = Mapping[str, Any]

_QUERY = query("runs/progress")
_POSTGRES_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_MODES = {1: "normal", 2: "aggressive", 3: "failsafe"}
_STARTED_BY = {1: "manual", 2: "autovacuum", 3: "autovacuum_wraparound"}
_COST_SOURCES: dict[int, Literal["settings", "override", "failsafe"]] = {1: "settings", 2: "override", 3: "failsafe"}
_OWN_HEAP_BLOCKS = {"scanning heap": "param6", "vacuuming heap": "param7"}
_PHASES = dict(
    enumerate(
        (
            "initializing",
            "scanning heap",
            "vacuuming indexes",
            "vacuuming heap",
            "cleaning up indexes",
            "truncating heap",
            "performing final cleanup",
            WAITING,
        )
    )
)


def _time(microseconds: int) -> datetime:
    return _POSTGRES_EPOCH + timedelta(microseconds=microseconds)


def _known(slot: int) -> int | None:
    return slot if slot >= 0 else None


def _heap_blocks(phase: str, detail: Row) -> tuple[int | None, int | None]:
    if phase in ("scanning heap", "seq scanning heap"):
        return detail["heap_blks_scanned"], detail["heap_blks_total"] or None
    if phase == "vacuuming heap":
        return detail["heap_blks_vacuumed"], detail["heap_blks_total"] or None
    if phase.startswith("acquiring"):
        return detail["sample_blks_scanned"], detail["sample_blks_total"] or None
    return None, None


def _from_slots(slots: Row, detail: Row, heap_shared: bool) -> VacuumProcess:
    phase = _PHASES.get(slots["param2"], "working")
    if slots["param3"]:
        done, total = _known(slots["param5"]), _known(slots["param4"])
    elif heap_shared and phase in _OWN_HEAP_BLOCKS:
        # It takes blocks as it goes, so it has no total of its own.
        done, total = slots[_OWN_HEAP_BLOCKS[phase]], None
    else:
        done, total = _heap_blocks(phase, detail)
    return VacuumProcess(
        pid=slots["pid"],
        phase=phase,
        since=_time(slots["param11"]),
        index_oid=slots["param3"] or None,
        blocks_done=done,
        blocks_total=total,
        delay_ms=slots["param8"] / 1e6,
        wait_event=slots["wait_event"],
    )


def _from_view(row: Row) -> VacuumProcess:
    detail = row["detail"]
    phase = WAITING if row["wait_event"] == "IPC:ParallelFinish" else detail["phase"] or "working"
    index_oid = int(detail.get("current_index_relid") or 0) or None
    if index_oid:
        done, total = detail.get("index_blks_done"), detail.get("index_blks_total") or None
    else:
        done, total = _heap_blocks(phase, detail)
    return VacuumProcess(row["pid"], phase, None, index_oid, done, total, None, row["wait_event"])


def _stock_workers(row: Row, rows: Sequence[Row]) -> list[VacuumProcess]:
    reporting = {r["pid"]: _from_view(r) for r in rows if r["leader_pid"] == row["pid"] != r["pid"]}
    return list(reporting.values()) + [
        VacuumProcess(w["pid"], row["detail"]["phase"], datetime.fromisoformat(w["since"]), wait_event=w["wait_event"])
        for w in row["worker_activity"] or ()
        if w["pid"] not in reporting and w["since"]
    ]


def _counters(row: Row, own: Row | None, tracks_delay: bool) -> Counters:
    detail = row["detail"]
    # 17 renamed these columns, and went from rows to bytes.
    used = detail.get("dead_tuple_bytes", detail.get("num_dead_tuples"))
    room = detail.get("max_dead_tuple_bytes", detail.get("max_dead_tuples"))
    delay_ms = detail.get("delay_time")
    return Counters(
        heap_blocks_total=detail.get("heap_blks_total", detail.get("sample_blks_total")) or None,
        heap_blocks_scanned=detail.get("heap_blks_scanned", detail.get("sample_blks_scanned")),
        heap_blocks_vacuumed=detail.get("heap_blks_vacuumed"),
        index_passes=detail.get("index_vacuum_count"),
        indexes_total=detail.get("indexes_total") or None,
        indexes_processed=detail.get("indexes_processed") if detail.get("indexes_total") else None,
        dead_items=detail.get("num_dead_item_ids", detail.get("num_dead_tuples")),
        memory_share=min(used / room, 1.0) if room and used is not None else None,
        # The column reads 0 when nothing times the naps.
        delay_ms=delay_ms if delay_ms or tracks_delay else None,
        workers_planned=_known(own["param12"]) if own else None,
        workers_launched=_known(own["param13"]) if own else None,
    )


def _cost(own: Row | None) -> Cost | None:
    source = _COST_SOURCES.get(own["param16"]) if own else None
    return Cost(own["param14"] / 1e6, own["param15"], source) if own and source else None


def _started_by(row: Row) -> str:
    if row["autovacuum_activity"] is None:
        return "manual"
    forced = row["autovacuum_activity"].endswith(b" (to prevent wraparound)")
    return "autovacuum_wraparound" if forced else "autovacuum"


def _progress(row: Row, rows: Sequence[Row], found: Capabilities, codec: str) -> Progress | None:
    detail = row["detail"]
    relid = int(detail["relid"])
    slots = {s["pid"]: s for s in row["process_slots"] or () if int(s["relid"]) == relid}
    own = slots.pop(row["pid"], None)
    if own:
        heap_shared = any(_PHASES.get(s["param2"]) in _OWN_HEAP_BLOCKS for s in slots.values())
        leader, *workers = (_from_slots(s, detail, heap_shared) for s in (own, *slots.values()))
    elif found.worker_progress and row["kind"] == "vacuum":
        return None  # It ended between the two reads.
    else:
        leader, workers = _from_view(row), _stock_workers(row, rows)
    codes = row["leader_slots"] or {}
    return Progress(
        kind=row["kind"],
        table=TableKey(int(detail["datid"]), relid, found.cluster),
        database=decode_shared(row["database"] or b"", codec),
        backend_started_at=row["backend_start"],
        statement_started_at=row["query_start"] or row["at"],
        server_run_id=own["param9"] if own else None,
        started_at=_time(own["param10"]) if own else None,
        started_by=_STARTED_BY.get(codes.get("started_by", 0)) or detail.get("started_by") or _started_by(row),
        mode=_MODES.get(codes.get("mode", 0)) or detail.get("mode"),
        phase=detail["phase"] or "working",
        counters=_counters(row, own, found.tracks_delay),
        leader=leader,
        workers=tuple(workers),
        cost=_cost(own),
    )


def sample_of(rows: Sequence[Row], found: Capabilities, codec: str) -> ProgressSample:
    running = [row for row in rows if row["pid"] is not None]
    visible = [row for row in running if row["detail"]["relid"] is not None]
    leaders = [row for row in visible if row["leader_pid"] in (None, row["pid"]) and row["backend_start"]]
    return ProgressSample(
        at=rows[0]["at"],
        running=tuple(progress for row in leaders if (progress := _progress(row, visible, found, codec))),
        hidden=len(running) - len(visible),
    )


async def read_progress(session: Session, found: Capabilities) -> ProgressSample:
    # As a parameter, the flag would have the server plan the query anew for every sample.
    return sample_of(await session.fetch(_QUERY.format(patched=found.worker_progress)), found, session.codec)
