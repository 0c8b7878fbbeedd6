import re
import subprocess

import pytest

from pgvac.demo.cluster import child_options
from pgvac.domain.problems import Unavailable
from tests.support.console import problem
from tests.support.postgres import bindir
from tests.support.waiting import until

SETTING, RELOPTION = "autovacuum_max_parallel_workers", "autovacuum_parallel_workers"


def check(console):
    response = console.http.post(f"{console.base}/way-back")
    assert response.status_code == 200, response.text
    return response.json()


def psql(pg, database, script):
    command = [pg.bindir / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", pg.dsn(database)]
    subprocess.run(command, input=script.encode(), stdout=subprocess.DEVNULL, check=True, **child_options())


def restart_on(pg, flavour):
    pg.stop()
    pg.bindir = bindir(flavour)
    pg.start()


def test_following_the_list_makes_a_cluster_that_stock_runs_alters_and_restores(new_pg, new_console):
    pg = new_pg(**{SETTING: 0, "pgvac.max_runs": 100})
    pg.admin(f"ALTER SYSTEM SET {SETTING} = 2", f"GRANT ALTER SYSTEM ON PARAMETER {SETTING} TO owner, PUBLIC")
    pg.sql(
        f'CREATE TABLE "a ""b"";%s" (n int) WITH ({RELOPTION} = 2, fillfactor = 70)',
        f"CREATE MATERIALIZED VIEW m WITH ({RELOPTION} = 0) AS SELECT 1",
        "CREATE TABLE plain ()",
    )
    pg.admin("CREATE EXTENSION pgvac", f"CREATE TABLE seed () WITH ({RELOPTION} = -1)", database="template1")
    with pytest.raises(Unavailable, match=SETTING):
        restart_on(pg, "stock")
    restart_on(pg, "patched")

    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn()).ready()
    checklist = check(console)
    assert checklist["unchecked"] == []
    assert [(item["kind"], item["database"]) for item in checklist["items"]] == [
        ("setting", None),
        ("setting", None),
        ("grant", None),
        ("reloption", "app"),
        ("extension", "postgres"),
        ("reloption", "template1"),
        ("extension", "template1"),
    ]
    for item in checklist["items"]:
        if item["sql"]:
            psql(pg, item["database"] or "postgres", item["sql"])
        else:
            conf = pg.data / "postgresql.conf"
            assert item["detail"] == f"Remove {SETTING} from {conf}."
            conf.write_text(re.sub(rf"(?m)^{SETTING}.*$", "", conf.read_text()))
    assert check(console)["items"] == []

    restart_on(pg, "stock")
    pg.sql('ALTER TABLE "a ""b"";%s" SET (autovacuum_enabled = off)', "VACUUM")
    assert pg.reloptions('"a ""b"";%s"') == ["fillfactor=70", "autovacuum_enabled=off"]
    dump = subprocess.run([pg.bindir / "pg_dumpall", "-d", pg.dsn()], capture_output=True, check=True).stdout.decode()
    empty = new_pg("stock", launch=False)
    empty.create({})
    empty.start()
    psql(empty, "postgres", dump.replace("CREATE ROLE postgres;", ""))
    assert empty.value("SELECT count(*) FROM m") == 1
    until(lambda: console.server["state"] == "up" and console.server["capabilities"]["features"] == [])
    assert "already runs stock" in problem(console.http.post(f"{console.base}/way-back"), 409)


def upgrade(old, new):
    """Runs pg_upgrade into a fresh cluster, and leaves the old one running as before."""
    old.stop()
    new.create({})
    command = [
        new.bindir / "pg_upgrade",
        "--no-sync",
        "-U",
        "postgres",
        "-b",
        old.bindir,
        "-d",
        old.data,
        "-D",
        new.data,
    ]
    ports = ["-p", str(old.port), "-P", str(new.port)]
    result = subprocess.run(
        [*command, *ports], capture_output=True, text=True, check=False, **child_options() | {"cwd": new.data.parent}
    )
    old.start()
    return result


def test_following_the_list_lets_pg_upgrade_reach_stock(new_pg, new_console):
    pg = new_pg(extension=False)
    workers = "pg_stat_progress_vacuum_workers"
    pg.admin(
        "GRANT SELECT ON ALL TABLES IN SCHEMA pg_catalog TO watcher",
        f"GRANT SELECT (run_id) ON {workers} TO owner",
        "GRANT SELECT (pid, mode) ON pg_stat_progress_vacuum TO owner",
        "CREATE VIEW everything AS SELECT * FROM pg_stat_progress_vacuum",
        "CREATE VIEW harmless AS SELECT pid, phase, to_jsonb(v) FROM pg_stat_progress_vacuum v",
        f"CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM {workers}",
        "CREATE FUNCTION modes() RETURNS text RETURN (SELECT min(mode) FROM pg_stat_progress_vacuum)",
        f"CREATE FUNCTION processes() RETURNS SETOF {workers} LANGUAGE sql AS 'TABLE {workers}'",
        database="app",
    )
    pg.admin(f"REVOKE SELECT ON {workers} FROM PUBLIC", database="postgres")
    pg.admin(f"ALTER VIEW {workers} OWNER TO owner", database="template1")
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn()).ready()
    items = check(console)["items"]
    assert [(item["kind"], item["database"]) for item in items if item["sql"]] == [
        ("view_grant", "app"),
        ("view_grant", "app"),
        ("view_grant", "postgres"),
        ("view_grant", "template1"),
    ]
    drops = [item["detail"].split(", or ")[0] for item in items if item["kind"] == "dependent"]
    assert drops == [
        "Drop function public.modes()",
        "Drop function public.processes()",
        "Drop materialized view public.counted",
        "Drop view public.everything",
    ]

    for item in items:
        psql(pg, item["database"], item["sql"] or drops.pop())
    assert check(console)["items"] == []
    stock = new_pg("stock", launch=False)
    result = upgrade(pg, stock)
    assert result.returncode == 0, result.stdout
    stock.start()
    assert stock.value("SELECT has_column_privilege('owner', 'pg_stat_progress_vacuum', 'pid', 'SELECT')")
    assert stock.value("SELECT count(*) FROM pg_views WHERE viewname = 'harmless'") == 1


def test_what_could_not_be_checked_is_named(new_pg, new_console):
    pg = new_pg(extension=False, **{SETTING: 1})
    pg.admin("CREATE DATABASE shut ALLOW_CONNECTIONS false", "REVOKE CONNECT ON DATABASE app FROM PUBLIC")
    checklist = check(new_console(pg).ready())
    assert [item["detail"] for item in checklist["items"]] == [f"Remove {SETTING} from {pg.data}/postgresql.conf."]
    files, app, shut = (reason["detail"] for reason in checklist["unchecked"])
    assert ("files cannot be read" in files, '"app"' in app, '"shut"' in shut) == (True, True, True)
