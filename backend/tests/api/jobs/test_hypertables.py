"""Changing a TimescaleDB hypertable's reloptions changes its chunks too.

These run on a stand-in: an event trigger that copies each SET and RESET to the chunks, as TimescaleDB 2.31 does.
PGVAC_TEST_TIMESCALEDB names the bin folder of a PostgreSQL 18 that has the real extension, to run them on that.
"""

import contextlib
import os
from pathlib import Path

import pytest

from tests.conftest import serve_arguments
from tests.support.console import Console
from tests.support.expiries import ended, fall_due, in_hours, temporary
from tests.support.postgres import Postgres
from tests.support.waiting import until

REAL = os.environ.get("PGVAC_TEST_TIMESCALEDB")
THRESHOLD = "autovacuum_vacuum_threshold"
STAND_IN = r"""
CREATE SCHEMA _timescaledb_catalog;
CREATE TABLE _timescaledb_catalog.hypertable (schema_name name, table_name name);
GRANT USAGE ON SCHEMA _timescaledb_catalog TO PUBLIC;
GRANT SELECT, INSERT ON _timescaledb_catalog.hypertable TO PUBLIC;
CREATE FUNCTION copy_to_chunks() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE chunk regclass;
BEGIN
  FOR chunk IN
    SELECT inhrelid FROM pg_event_trigger_ddl_commands() JOIN pg_inherits ON inhparent = objid
    JOIN _timescaledb_catalog.hypertable h ON object_identity = h.schema_name || '.' || h.table_name
  LOOP
    EXECUTE format('ALTER TABLE %s %s', chunk, substring(current_query() FROM ' ((?:RE)?SET \(.*)'));
  END LOOP;
END $$;
CREATE EVENT TRIGGER copy_to_chunks ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION copy_to_chunks();
"""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with contextlib.closing(Postgres("stock")) as pg:
        pg.bindir = Path(REAL or pg.bindir)
        pg.launch(shared_preload_libraries="timescaledb" if REAL else "")
        pg.admin("CREATE EXTENSION timescaledb" if REAL else STAND_IN, database="app")
        console = Console(tmp_path_factory.mktemp("console"), *serve_arguments(pg))
        yield pg, console.ready()
        console.stop()


class Hypertable:
    """It has three chunks, of which the first has a threshold of its own."""

    def __init__(self, pg, name):
        self.pg, self.name = pg, name
        register = f"INSERT INTO _timescaledb_catalog.hypertable VALUES ('public', '{name}')"
        pg.sql(
            f"CREATE TABLE {name} (n int)",
            f"SELECT create_hypertable('{name}', by_range('n', 1))" if REAL else register,
        )
        for _ in range(3):
            self.add_chunk()
        self.set_on_chunk(0, 7)

    def chunks(self):
        query = f"SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = '{self.name}'::regclass"
        return [chunk for (chunk,) in self.pg.sql(f"{query} ORDER BY inhrelid")]

    def add_chunk(self):
        number, options = len(self.chunks()), self.pg.reloptions(self.name)
        child = f"CREATE TABLE {self.name}_{number} () INHERITS ({self.name})" + (
            f" WITH ({options[0]})" if options else ""
        )
        self.pg.sql(f"INSERT INTO {self.name} VALUES ({number})" if REAL else child)

    def set_on_chunk(self, number, value):
        self.pg.sql(f"ALTER TABLE {self.chunks()[number]} SET ({THRESHOLD} = {value})")

    def values(self):
        """Returns the hypertable's threshold, then each chunk's."""
        reloptions = map(self.pg.reloptions, (self.name, *self.chunks()))
        return [options and int(options[0].partition("=")[2]) for options in reloptions]


def test_an_undo_gives_each_chunk_its_own_value_back(watched):
    pg, console = watched
    hypertable = Hypertable(pg, "undone")
    table = console.table("undone")
    notes = " ".join(console.preview(table, set={THRESHOLD: 5}).json()["notes"])
    change = console.alter(table, set={THRESHOLD: 5}).json()
    hypertable.add_chunk()
    hypertable.set_on_chunk(1, 9)
    assert hypertable.values() == [5, 5, 9, 5, 5]
    plan = console.http.post(f"/changes/{change['id']}/undo/preview").json()
    undo = console.http.post(f"/changes/{change['id']}/undo").json()
    assert hypertable.values() == [None, 7, 9, None, None]
    assert (undo["sql"], undo["sql"].count("ALTER TABLE")) == (plan["sql"], 3)
    assert ("the 3 chunks" in notes, f"has {THRESHOLD} = 7" in notes) == (True, True)
    console.http.post(f"/changes/{undo['id']}/undo").raise_for_status()
    assert hypertable.values() == [5, 5, 9, 5, 5]


def test_undoing_a_batch_an_expiry_or_a_policy_gives_each_chunk_its_own_value_back(watched):
    pg, console = watched
    hypertable = Hypertable(pg, "batched")
    schema, _, chunk = hypertable.chunks()[0].rpartition(".")
    table, chunk = console.table("batched"), console.table(chunk, schema=schema or "public")
    body = {"selection": {"tables": [chunk["id"], table["id"]]}, "set": {THRESHOLD: 5}}
    console.post(f"/batches/{console.post('/batches', **body)['batch_id']}/undo")
    assert hypertable.values() == [None, 7, None, None]

    batch = console.post("/batches", **body, expires_at=in_hours())["items"]
    fall_due(console, *batch)
    for change in batch:
        ended(console, change)
    assert hypertable.values() == [None, 7, None, None]

    on_chunk, on_all = temporary(console, chunk, **{THRESHOLD: 8}), temporary(console, table, **{THRESHOLD: 7})
    fall_due(console, on_chunk, on_all)
    ended(console, on_chunk)
    assert hypertable.values() == [None, 7, None, None]

    policy = console.post("/policies", 201, name="p", selection={"tables": [table["id"]]}, set={THRESHOLD: 4})
    [change] = until(lambda: console.audit(search="(policy p)", kind="reloptions", state="applied"))
    console.http.delete(f"{console.base}/policies/{policy['id']}").raise_for_status()
    console.http.post(f"/changes/{change['id']}/undo").raise_for_status()
    assert hypertable.values() == [None, 7, None, None]
