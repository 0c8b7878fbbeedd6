"""Covers rows that no server at hand can be made to return: those of later versions, and of very brief moments."""

from datetime import UTC, datetime
from types import SimpleNamespace

from pgvac.monitored.probes.runs.progress import sample_from_rows

AT = datetime(2026, 1, 1, tzinfo=UTC)
STOCK = SimpleNamespace(worker_progress=False, tracks_delay=False, cluster=0)


def row(pid, leader_pid=None, **detail):
    nulls = dict.fromkeys(("wait_event", "autovacuum_activity", "leader_codes", "process_params", "worker_activity"))
    base = {
        "datid": "5",
        "relid": "16384",
        "phase": "vacuuming indexes",
        "heap_blks_total": 10,
        "heap_blks_scanned": 10,
    }
    times = dict.fromkeys(("at", "backend_start", "query_start"), AT)
    return (
        nulls
        | times
        | {"kind": "vacuum", "pid": pid, "leader_pid": leader_pid, "database": "d", "detail": base | detail}
    )


def test_workers_with_rows_of_their_own_are_grouped_under_their_leader():
    rows = [
        row(2, 1, heap_blks_total=0, current_index_relid="7", index_blks_done=3, index_blks_total=9),
        row(1, mode="failsafe", started_by="autovacuum_wraparound", a_column_of_the_future=1),
    ]
    [run] = sample_from_rows(rows, STOCK).running
    assert (run.leader.pid, run.mode, run.started_by) == (1, "failsafe", "autovacuum_wraparound")
    assert [(w.pid, w.index_oid, w.blocks_done, w.blocks_total) for w in run.workers] == [(2, 7, 3, 9)]


def test_a_vacuum_that_is_initializing_has_no_total_yet():
    [run] = sample_from_rows([row(1, phase="initializing", heap_blks_total=0, heap_blks_scanned=0)], STOCK).running
    assert (run.counters.heap_blocks_total, run.leader.blocks_total) == (None, None)


def test_an_unknown_phase_is_passed_on():
    assert sample_from_rows([row(1, phase="repacking")], STOCK).running[0].leader.phase == "repacking"
