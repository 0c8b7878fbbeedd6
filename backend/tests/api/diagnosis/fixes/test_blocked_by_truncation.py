import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.slow_disk import launch_on_slow_disk
from tests.support.waiting import until


@pytest.mark.long
def test_with_truncation_off_a_vacuum_of_an_emptied_table_no_longer_truncates(flavour, new_pg, new_console):
    pg = launch_on_slow_disk(new_pg(flavour, launch=False))
    pg.dirty_table("t", indexes=0)
    pg.sql("DELETE FROM t")
    pg.outlive_snapshots()
    console = new_console(pg).ready()
    (pg.data / "stuck").touch()
    with pg.running("VACUUM t", delay_ms=0):
        until(lambda: pg.value("SELECT count(*) FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND granted"))
        with pg.sending("SELECT FROM t"):
            console.wait_for("locks", lambda page: any(chain["root"]["truncating"] for chain in page["items"]))
            (pg.data / "stuck").unlink()
            until(lambda: pg.value("SELECT pg_relation_size('t')") == 0)
    finding = console.finding("blocked_by_truncation", "t")
    apply_fix(console, finding)

    pg.sql("INSERT INTO t SELECT generate_series(1, 60000)", "DELETE FROM t")
    pg.outlive_snapshots()
    size = pg.value("SELECT pg_relation_size('t')")
    pg.sql("VACUUM t")
    # Only truncation takes the exclusive lock, and every page is empty, so it would have cut the whole file.
    assert pg.value("SELECT n_dead_tup FROM pg_stat_user_tables WHERE relname = 't'") == 0
    assert pg.value("SELECT pg_relation_size('t')") == size
    wait_until_gone(console, finding)
