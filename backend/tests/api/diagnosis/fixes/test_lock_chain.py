import contextlib

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.waiting import until


def lock_waits(pg):
    return pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted")


@pytest.mark.parametrize("button", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_vacuum_an_alter_and_reads_behind_an_idle_session_are_freed(button, pg, console, name):
    pg.sql(f"CREATE TABLE {name} (id int)")
    with contextlib.closing(pg.connect()) as idle, contextlib.ExitStack() as stack:
        idle.execute(f"BEGIN; LOCK {name} IN SHARE MODE")
        idle_pid = idle.info.backend_pid
        statements = [f"VACUUM {name}", f"ALTER TABLE {name} ADD note text", *[f"SELECT FROM {name}"] * 3]
        _vacuum, alter, *_reads = [stack.enter_context(pg.sending(statement)) for statement in statements]
        finding = console.finding("lock_chain", name, where=lambda finding: finding["severity"] == "critical")
        assert finding["title"] == f"The vacuum of public.{name} and other statements wait behind idle pid {idle_pid}"
        targets = [(clearance["action"], clearance["pid"]) for clearance in finding["clearances"]]
        assert targets == [("terminate", idle_pid), ("cancel", alter)]
        apply_fix(console, finding, clearance=button)
        # Cancelling the ALTER lets the reads through, and leaves the vacuum waiting.
        until(lambda: lock_waits(pg) == button)
    wait_until_gone(console, finding)


@pytest.mark.long
@pytest.mark.parametrize("statement", ["CREATE INDEX ON t (id)", "CREATE INDEX CONCURRENTLY ON t (id)"])
def test_an_index_build_behind_an_anti_wraparound_vacuum_is_cancelled(statement, flavour, new_pg, new_console):
    pg = new_pg(flavour)
    console = new_console(pg).ready()
    vacuum = pg.anti_wraparound_vacuum()
    with pg.sending(statement) as build:
        finding = console.finding("lock_chain", "t")
        assert finding["title"] == "A statement waits behind the anti-wraparound vacuum of public.t"
        assert (finding["severity"], f"Pid {build} is waiting" in finding["evidence"][1]) == ("warning", True)
        apply_fix(console, finding)
        until(lambda: lock_waits(pg) == 0)
        pg.sql("SET lock_timeout = '5s'", "INSERT INTO t VALUES (0)")
    assert pg.vacuum_pid("t") == vacuum
