import contextlib
import json
import sqlite3

import pytest

from pgvac.domain.problems import Problem
from tests.support.console import SLOW, problem
from tests.support.postgres import PASSWORD
from tests.support.receivers import Web
from tests.support.stores import pgvac
from tests.support.waiting import until

OLD, NEW = "A" * 43 + "=", "B" * 42 + "A="


def store(*arguments, **env):
    return pgvac("store", *arguments, **env)


def contents(file):
    with contextlib.closing(sqlite3.connect(file)) as conn:
        names = [name for (name,) in conn.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {name: sorted(map(repr, conn.execute(f'SELECT * FROM "{name}"'))) for name in names}


def test_a_store_moves_to_postgresql_whole_and_a_backup_restores_without_running_jobs_again(
    new_pg, new_console, tmp_path
):
    pg, store_server, env = new_pg(), new_pg("stock", timezone="Asia/Kathmandu"), {"PGVAC_SECRET_KEY": OLD}
    url = f"postgresql://owner@/app?host={store_server.folder}&port={store_server.port}"
    pg.dirty_table("t")
    console = new_console(pg, "--max-jobs", "1", env=env).ready()
    table, folder = console.table("t"), console.data_dir
    console.alter(table, set={"autovacuum_freeze_min_age": 5}).raise_for_status()
    running, queued = console.start_job(table, **SLOW), console.start_job(table)
    _, written, *_ = store("backup", tmp_path / "live?.db", "--data-dir", folder).split()
    with pytest.raises(Problem, match="Another pgvac"):
        store("move", url, "--data-dir", folder)
    console.http.post(f"/jobs/{running}/cancel").raise_for_status()
    console.job(queued)
    trail = console.audit()
    console.stop()

    store("move", url, "--data-dir", folder)
    with pytest.raises(Problem, match="not empty"):
        store("move", url, "--data-dir", folder)
    store("backup", tmp_path / "back.db", "--store", url, "--data-dir", folder)
    assert contents(tmp_path / "back.db") == contents(folder / "pgvac.db")
    moved = new_console(pg, "--log-json", env=env | {"PGVAC_STORE": url}, folder="moved").ready()
    assert moved.audit() == trail

    assert f"Restored {written} rows" in store("restore", tmp_path / "live?.db", "--data-dir", tmp_path / "restored")
    assert new_console(pg, env=env, folder="restored").ready().job(queued)["state"] == "interrupted"

    assert moved.http.get(f"{moved.url}/readyz").status_code == 200
    store_server.admin("ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
    until(lambda: "cannot renew" in moved.output)
    assert "read-only" in problem(moved.http.get(f"{moved.url}/readyz"), 503)
    assert moved.http.get(f"{moved.url}/healthz").status_code == 200
    assert "warning" in {json.loads(line)["level"] for line in moved.output.splitlines()[2:]}


def test_after_a_rotation_the_old_key_can_go(new_pg, new_console):
    pg, console = new_pg(), new_console(env={"PGVAC_SECRET_KEY": OLD})
    dsn = f"host=127.0.0.1 port={pg.port} user=watcher password={PASSWORD} dbname=postgres"
    console.http.post("/servers", json={"dsn": dsn, "action_dsn": pg.dsn(user="owner"), "allow_actions": True})
    web = Web()
    route = console.http.post("/alerts/routes", json={"name": "r", "receiver": web.webhook()}).json()
    with pytest.raises(Problem, match="different key"):
        store("rotate-key", "--data-dir", console.data_dir, PGVAC_SECRET_KEY=f"{NEW},{NEW}")
    assert "2 connection strings and 1 alert route" in store(
        "rotate-key", "--data-dir", console.data_dir, PGVAC_SECRET_KEY=f"{NEW},{OLD}"
    )
    console.stop()
    pg.sql("CREATE TABLE t ()")
    console = new_console(env={"PGVAC_SECRET_KEY": NEW, "no_proxy": "127.0.0.1"}).ready()
    with contextlib.closing(web):
        assert console.http.post(f"/alerts/routes/{route['id']}/test").status_code == 204
    assert console.run_job(console.table("t"))["state"] == "succeeded"
