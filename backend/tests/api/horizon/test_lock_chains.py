import contextlib

import pytest


def wait_for_chain(console, blocked_sessions):
    page = console.wait_for(
        "locks", lambda page: [chain["root"]["victims"] for chain in page["items"]] == [blocked_sessions]
    )
    return page["items"][0]


def test_ddl_behind_an_anti_wraparound_vacuum_is_the_statement_to_cancel(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    console = new_console(pg).ready()
    vacuum = pg.anti_wraparound_vacuum()
    with pg.sending("ALTER TABLE t ADD note text") as ddl, pg.sending("SELECT 1 FROM t"), pg.sending("SELECT 2 FROM t"):
        chain = wait_for_chain(console, 3)
        root, [waiter] = chain["root"], chain["root"]["waiters"]
        assert (root["pid"], root["vacuum"], chain["yields"], chain["cancel"]) == (vacuum, "forced", False, [ddl])
        assert (waiter["wants"], waiter["victims"]) == ("AccessExclusiveLock", 2)
        assert [session["query"] for session in waiter["waiters"]] == ["SELECT 1 FROM t", "SELECT 2 FROM t"]
        finding = console.finding("lock_chain", "t")
        assert finding["severity"] == "critical"
        assert pg.admin(finding["sql"]) == [(True,)]
        console.wait_for("locks", lambda page: not page["items"])
    assert pg.vacuum_pid("t") == vacuum
    console.verdict("t", "running")


@pytest.mark.long
def test_a_queue_longer_than_the_probe_asks_about_is_counted_and_unrelated_waits_are_not(flavour, new_pg, new_console):
    pg = new_pg(flavour, deadlock_timeout="5min", max_connections=150)
    console = new_console(pg).ready()
    pg.dirty_table("t")
    pg.dirty_table("u", indexes=0, rows=1000)
    with pg.locked("u"), pg.sending("SELECT FROM u"):
        pg.slow_autovacuum("t")
        with contextlib.ExitStack() as stack:
            stack.enter_context(pg.sending("TRUNCATE t"))
            for _ in range(110):
                stack.enter_context(contextlib.closing(pg.connect())).pgconn.send_query(b"SELECT FROM t")
            chain = wait_for_chain(console, 111)
            assert (chain["root"]["vacuum"], chain["yields"], chain["cancel"]) == ("autovacuum", True, [])
            assert len(chain["root"]["waiters"][0]["waiters"]) == 20
            pg.admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query IN ('SELECT FROM t')")
