import contextlib

import pytest

from tests.support.console import problem
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import (
    agreed_verdict,
    counter,
    run_check,
)
from tests.support.waiting import until


def lock_while_due(pg, conn, name, rows):
    """The first lock keeps autovacuum away, and still lets another session make the table due."""
    conn.execute(f"BEGIN; LOCK {name} IN SHARE UPDATE EXCLUSIVE MODE")
    pg.sql(f"INSERT INTO {name} {rows}", f"DELETE FROM {name}")
    conn.execute(f"LOCK {name} IN SHARE MODE")


@pytest.mark.long
def test_one_session_that_locks_25_small_partitions_is_one_finding(flavour, new_pg, new_console, tmp_path):
    pg = new_pg(flavour)
    pg.partitioned("t", parts=25)
    console = new_console(pg).ready()
    with contextlib.closing(pg.connect(application_name="backup")) as conn:
        lock_while_due(pg, conn, "t", "SELECT n FROM generate_series(0, 24) n, generate_series(1, 100 + n)")
        pid = conn.info.backend_pid
        finding = console.finding(
            "locked_table",
            where=lambda finding: finding["table_count"] == 25 and "SHARE mode" in finding["evidence"][0],
        )
        assert finding["title"] == f"Pid {pid} (backup) locks autovacuum out of 25 tables"
        assert [row["table"]["name"] for row in finding["tables"]] == [f"t_{n}" for n in range(24, 4, -1)]
        assert [other["id"] for other in console.findings()] == [finding["id"]]

        unlisted = console.table("t_0")
        assert f"pid {pid} (backup) holds a lock in SHARE mode" in agreed_verdict(console, unlisted, finding)["detail"]
        rest = console.get(f"{console.base}/findings/{finding['id']}/tables", offset=20)
        assert ([row["table"]["name"] for row in rest["items"]], rest["total"]) == (
            [f"t_{n}" for n in range(4, -1, -1)],
            25,
        )
        assert "no such finding" in problem(console.http.get(f"{console.base}/findings/gone/tables"), 404)
        assert console.findings(table_id="not an id") == []
        code, report = run_check(pg, tmp_path)
        assert (code, [other["title"] for other in report["findings"]]) == (1, [finding["title"]])

        assert counter(pg, "t_0", "dead_tuples") == 100
        apply_fix(console, finding)
        until(lambda: counter(pg, "t_0", "dead_tuples") == 0)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_a_prepared_transactions_lock_is_named_and_released(flavour, new_pg, new_console):
    pg = new_pg(flavour, max_prepared_transactions=1)
    pg.sql("CREATE TABLE t (n int)")
    with contextlib.closing(pg.connect()) as conn:
        lock_while_due(pg, conn, "t", "SELECT generate_series(1, 100)")
        conn.execute("PREPARE TRANSACTION 'forgotten'")
    # After a restart, the locks belong to another virtual transaction.
    pg.stop()
    pg.start()
    console = new_console(pg).ready()
    finding = console.finding("locked_table", "t")
    assert finding["title"] == "Prepared transaction forgotten locks autovacuum out of public.t"
    assert counter(pg, "t", "dead_tuples") == 100

    apply_fix(console, finding, clearance=1)
    until(lambda: counter(pg, "t", "dead_tuples") == 0)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_a_materialized_view_is_locked_by_a_refresh_that_was_never_committed(pg, console, name):
    pg.sql(f"CREATE TABLE {name} AS SELECT generate_series(1, 2000) AS id")
    view = f"{name}_view"
    pg.sql(
        f"CREATE MATERIALIZED VIEW {view} WITH (autovacuum_enabled = false) AS TABLE {name}",
        f"CREATE UNIQUE INDEX ON {view} (id)",
    )
    with contextlib.closing(pg.connect()) as conn, contextlib.closing(pg.connect()) as queued:
        # Two sessions hand the lock over, so that autovacuum cannot come in between.
        conn.execute(f"BEGIN; ALTER MATERIALIZED VIEW {view} RESET (autovacuum_enabled)")
        queued.pgconn.send_query(f"BEGIN; REFRESH MATERIALIZED VIEW CONCURRENTLY {view}".encode())
        until(lambda: pg.value(f"SELECT cardinality(pg_blocking_pids({queued.info.backend_pid}))"))
        conn.execute("COMMIT")
        finding = console.finding("locked_table", view)
        assert f"Pid {queued.info.backend_pid} holds a lock in EXCLUSIVE mode" in finding["evidence"][0]
    until(lambda: counter(pg, view, "autovacuum_count"))
    wait_until_gone(console, finding)
