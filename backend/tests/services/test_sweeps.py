"""A sweep fetches only what changed, and must store the same as a reading of everything would."""

import asyncio
import contextlib
from dataclasses import replace

import pytest

from pgvac.services.tables import sweeps
from tests.support.sweeper import Sweeper
from tests.support.waiting import until

SET_UP = (
    "CREATE TABLE quiet (id int PRIMARY KEY, body text)",
    "CREATE TABLE t (id int PRIMARY KEY, body text)",
    "CREATE TABLE p (n int) PARTITION BY LIST (n)",
    "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)",
    "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2, 3) PARTITION BY LIST (n)",
    "CREATE TABLE p3 PARTITION OF p2 FOR VALUES IN (3)",
)
CHANGES = (
    "INSERT INTO t VALUES (1, 'a'); INSERT INTO p VALUES (1), (3), (3)",
    "VACUUM ANALYZE t, p",
    "DELETE FROM p WHERE n = 3",
    "ALTER TABLE t SET (autovacuum_vacuum_threshold = 7); CREATE INDEX ON t (body)",
    "ALTER TABLE t SET (toast.autovacuum_enabled = false)",
    "ALTER INDEX t_pkey RENAME TO t_key; ALTER TABLE p2 RENAME TO middle",
    "CREATE SCHEMA s; ALTER TABLE t SET SCHEMA s; ALTER TABLE p SET SCHEMA s",
    "VACUUM FULL s.t",
    "ALTER SCHEMA s RENAME TO r; DROP INDEX r.t_body_idx",
    "ALTER TABLE middle DETACH PARTITION p3; DROP TABLE p1",
)


@pytest.mark.long
def test_after_any_change_a_sweep_agrees_with_a_first_sweep(new_pg, flavour, tmp_path, monkeypatch):
    pg = new_pg(flavour, autovacuum="off")
    pg.sql(*SET_UP)
    fetched, read_rows = [], sweeps.read_rows
    monkeypatch.setattr(sweeps, "read_rows", lambda *arguments: fetched.extend(arguments[-1]) or read_rows(*arguments))
    monkeypatch.setattr(sweeps, "TABLES_PER_BATCH", 40)
    incremental, before = Sweeper(pg, "app", tmp_path / "incremental.db"), None
    first_names = set()
    quiet = pg.value("SELECT 'quiet'::regclass::oid")
    setting = "ALTER SYSTEM SET autovacuum_vacuum_threshold = 9", "SELECT pg_reload_conf()"
    with contextlib.closing(incremental.console.store):
        for number, change in enumerate([("SELECT",), *((change,) for change in CHANGES), setting]):
            pg.admin(*change, database="app")
            until(lambda change=change: change != setting or pg.value("SHOW autovacuum_vacuum_threshold") == "9")
            fetched.clear()
            swept = asyncio.run(incremental.tables())
            assert (quiet in fetched) == (number == 0 or change == setting), change
            # Only a series of sweeps can know when a table got its name.
            names = {table.ref for table in swept}
            first_names = first_names & names if number else names
            assert {table.ref for table in swept if not table.named_after} == first_names, change
            swept = [replace(table, named_after=None) for table in swept]
            fresh = Sweeper(pg, "app", tmp_path / f"{number}.db")
            with contextlib.closing(fresh.console.store):
                assert before != swept == asyncio.run(fresh.tables()), change
            before = swept
