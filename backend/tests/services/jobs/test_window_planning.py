"""Planning a window reads the store a few times, and never scans the runs. `make bench-jobs` times it."""

import asyncio
import contextlib

from sqlalchemy import Engine, event

from pgvac.domain.jobs.windows import Schedule, Window
from pgvac.domain.tables.selections import Selection
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.integrations.secrets import Vault
from pgvac.services.console import Console
from pgvac.services.jobs.windows import plan_window
from pgvac.store.db.engine import Store
from tests.services.jobs.test_job_plans import add_and_sweep
from tests.support.values import START

PARTITIONS = {"few": 3, "many": 300}


def window_on(pattern, choose):
    return Window(
        id="w",
        server_id="s",
        name="w",
        schedule=Schedule("0 3 * * *", "UTC", 600),
        choose=choose,
        min_share=0.5,
        selection=Selection(pattern=pattern),
        options=VacuumOptions(),
        lag_limit=None,
        at_deadline="cancel",
        enabled=True,
        edited_by="ada",
        edited_at=START,
    )


@contextlib.contextmanager
def recorded_queries():
    queries = []

    def record(_conn, _cursor, statement, parameters, *_):
        queries.append((statement, parameters))

    event.listen(Engine, "before_cursor_execute", record)
    yield queries
    event.remove(Engine, "before_cursor_execute", record)


def test_300_tables_take_as_many_queries_as_3_and_their_runs_come_from_partial_indexes(new_pg, tmp_path):
    pg = new_pg("stock", autovacuum="off")
    for parent, count in PARTITIONS.items():
        pg.sql(
            f"CREATE TABLE {parent} (n int, body text) PARTITION BY LIST (n)",
            ";".join(f"CREATE TABLE p{n}_{parent} PARTITION OF {parent} FOR VALUES IN ({n})" for n in range(count)),
            f"INSERT INTO {parent} SELECT n % {count} FROM generate_series(1, {count * 60}) n",
            f"DELETE FROM {parent}",
        )

    async def plan_all(console):
        server = await add_and_sweep(console, pg.dsn(), pg.value("SELECT oid FROM pg_database WHERE datname = 'app'"))
        queries = {}
        for choose in ("stale_statistics", "dead_rows"):
            for parent, count in PARTITIONS.items():
                with recorded_queries() as queries[parent]:
                    plan = await plan_window(console.store, server, window_on(parent, choose), 36_000)
                assert len(plan.steps) == count
            assert len(queries["many"]) == len(queries["few"])

        def explain(conn):
            on_runs = (query for query in queries["many"] if "FROM runs" in query[0])
            return [
                row[3] for sql, values in on_runs for row in conn.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
            ]

        return await console.store.read(explain)

    with contextlib.closing(Store.of_file(tmp_path / "store.db")) as store:
        plan_lines = asyncio.run(plan_all(Console(store, Vault(["A" * 43 + "="]), 1, None)))
    assert {line.partition(" (")[0].split()[-1] for line in plan_lines if line.split()[1] == "runs"} == {
        "runs_server_id_table_id_ended_at_id_idx",
        "runs_server_id_ended_at_table_id_idx",
        "sqlite_autoindex_runs_1",
    }
