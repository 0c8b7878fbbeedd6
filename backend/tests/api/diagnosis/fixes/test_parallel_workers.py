import shutil

import pytest

from tests.support.slow_disk import launch_on_slow_disk, slow_to_reach


@pytest.mark.long
def test_a_serial_autovacuum_that_waits_on_its_indexes_would_gain_from_workers(flavour, new_pg, new_console):
    pg = new_pg(flavour, launch=False)
    unbatched_reads = {"io_method": "sync", "io_combine_limit": 1} if pg.major >= 18 else {}
    launch_on_slow_disk(pg, shared_buffers="2MB", autovacuum_vacuum_cost_delay=0, **unbatched_reads)
    tablespace = pg.folder / "indexes"
    tablespace.mkdir()
    shutil.chown(tablespace, pg.folder.owner())
    pg.admin(f"CREATE TABLESPACE slow OWNER owner LOCATION '{tablespace}'")
    pg.dirty_table("t", indexes=0, rows=30_000)
    pg.sql(*(f"CREATE INDEX ON t ({column}) TABLESPACE slow" for column in ("id", "a", "b", "c")))
    console = new_console(pg).ready()
    with slow_to_reach(pg, tablespace):
        pg.sql("ALTER TABLE t SET (autovacuum_enabled = true, autovacuum_vacuum_scale_factor = 0)")
        finding = console.finding("parallel_workers", "t")
    assert ("autovacuum_max_parallel_workers = '3'" if pg.patched else "VACUUM (PARALLEL 3") in finding["sql"]
