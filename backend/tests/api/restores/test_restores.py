"""A restore gives the old OIDs to other tables, and pgvac must never act on one of those by mistake."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import restores
from tests.support.console import SLOW, problem
from tests.support.expiries import ended, fall_due, late_findings, reported, temporary
from tests.support.waiting import until

OFF = {"autovacuum_enabled": False}


def oid(pg, name, database="app"):
    return pg.value(f"SELECT '{name}'::regclass::oid", database)


def runs_of(console, table):
    return [(run["table"], run["table_id"]) for run in console.runs(table_id=table["id"])["items"]]


def test_a_job_and_a_policy_stay_off_the_table_that_inherits_the_oid(new_pg, new_console):
    pg = new_pg("stock", launch=False)
    pg.create({"fsync": "off"})
    pg.start()
    pg.admin(*(f"CREATE TABLE {name} (n int)" for name in ("scratch", "slow", "accounts")))
    pg.admin("INSERT INTO slow SELECT generate_series(1, 200000)")
    script, scratch_oid = restores.dump(pg), oid(pg, "scratch", "postgres")
    arguments = pg.dsn(), "--allow-actions", "--max-jobs", "1"
    console = new_console(*arguments).ready("postgres")
    scratch, slow = (console.table(name, "postgres") for name in ("scratch", "slow"))
    console.run_job(scratch)
    console.table("scratch", "postgres", where=lambda table: runs_of(console, table))
    console.post("/policies", 201, name="off", selection={"tables": [scratch["id"]]}, set=OFF)
    console.job(console.start_job(slow, **SLOW), lambda job: job["state"] == "running")
    job_id = console.start_job(scratch, full=True, confirm="VACUUM FULL")
    console.stop()

    restores.start_empty(pg)
    restores.load(pg, script)
    assert oid(pg, "accounts", "postgres") == scratch_oid
    accounts = "SELECT relfilenode, reloptions FROM pg_class WHERE relname = 'accounts'"
    untouched = pg.admin(accounts)
    console = new_console(*arguments)
    job = console.job(job_id)
    until(lambda: pg.value("SELECT count(reloptions) FROM pg_class WHERE relkind = 'r'", "postgres"))
    assert pg.admin(accounts) == untouched
    assert pg.value("SELECT reloptions FROM pg_class WHERE relname = 'scratch'", "postgres") == [
        "autovacuum_enabled=false"
    ]
    assert job["state"] == "interrupted"
    [row] = [row for row in console.audit(kind="job") if row["job_id"] == job_id]
    assert (row["state"], "restored" in row["error"]["detail"]) == ("incomplete", True)
    restored = console.table("scratch", "postgres")
    assert until(lambda: runs_of(console, restored)) == [("scratch", restored["id"])]
    assert runs_of(console, console.table("accounts", "postgres")) == []
    # A script, or a tab that was open, still has the old id.
    assert console.alter(scratch, set={"fillfactor": 50}).json()["sql"].startswith('ALTER TABLE "public"."scratch"')
    assert pg.admin(accounts) == untouched


@pytest.mark.parametrize(
    "restore",
    [
        restores.drop_and_restore_database,
        *(
            pytest.param(method, marks=pytest.mark.long)
            for method in (restores.dump_and_restore, restores.restore_over_the_tables, restores.upgrade)
        ),
    ],
)
def test_runs_history_policies_and_changes_follow_a_restored_table(new_pg, new_console, restore):
    pg = new_pg()
    pg.sql(
        *(f"CREATE TABLE {name} (n int PRIMARY KEY, body text)" for name in ("kept", "paused", "bystander", "newer"))
    )
    console = new_console(pg).ready()
    kept, paused = console.table("kept"), console.table("paused")
    console.run_job(kept)
    until(lambda: runs_of(console, kept) and runs_of(console, {"id": kept["toast_id"]}))
    since = console.get(f"{console.base}/tables/{kept['id']}/history")["since"]
    selection = {"tables": [kept["id"]]}
    console.post("/policies", 201, name="full", selection=selection, set={"fillfactor": 80})
    schedule = {"cron": "0 2 1 1 *", "time_zone": "UTC", "minutes": 10}
    console.post("/windows", 201, name="w", selection=selection, choose="age", **schedule)
    until(lambda: pg.reloptions("kept"))
    expires_at = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    change_id = console.alter(paused, set=OFF, expires_at=expires_at).json()["change_id"]

    restore(pg)
    pg.sql("ALTER TABLE kept RESET (fillfactor)", "INSERT INTO kept VALUES (1)", "ANALYZE kept")
    restored = console.table("kept", where=lambda table: table["rows"] == 1)
    until(lambda: pg.reloptions("kept") == ["fillfactor=80"])
    assert until(lambda: runs_of(console, restored)) == [("kept", restored["id"])]
    until(lambda: runs_of(console, {"id": restored["toast_id"]}))
    until(lambda: console.get(f"{console.base}/tables/{restored['id']}/history")["since"] == since)
    assert console.get(f"{console.base}/tables/{kept['id']}")["id"] == restored["id"]
    for path in ("policies", "windows"):
        assert console.get(f"{console.base}/{path}")["items"][0]["selection"]["tables"] == [restored["id"]]
    assert [row["id"] for row in until(lambda: console.audit(table_id=console.table("paused")["id"]))] == [change_id]
    console.http.post(f"{console.base}/temporary-changes/end").raise_for_status()
    until(lambda: pg.reloptions("paused") is None)
    assert pg.reloptions("bystander") is None
    # What happens from now on is filed with the restored table too.
    console.run_job(restored)
    until(lambda: runs_of(console, restored) == [("kept", restored["id"])] * 2)


@pytest.mark.long
def test_a_table_that_is_restored_long_after_its_cluster_starts_is_followed(new_pg, new_console):
    pg = new_pg()
    pg.sql("CREATE TABLE late (n int)")
    console = new_console(pg).ready()
    console.post("/policies", 201, name="off", selection={"tables": [console.table("late")["id"]]}, set=OFF)
    roles = restores.dump(pg, "pg_dumpall", "--roles-only")
    for attempt in range(2):
        restores.start_empty(pg)
        restores.load(pg, roles + b"CREATE DATABASE app OWNER owner;")
        marker = f"early{attempt}"
        pg.sql(f"CREATE TABLE {marker} (n int)")
        console.table(marker)
    pg.sql("CREATE TABLE late (n int)")
    console.table("late")
    until(lambda: pg.reloptions("late") == ["autovacuum_enabled=false"])
    assert pg.reloptions(marker) is None


@pytest.mark.long
@pytest.mark.parametrize("used_since", [False, True])
def test_a_restored_base_backup_does_not_apply_a_lost_tables_policy_to_a_new_table(new_pg, new_console, used_since):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE kept (n int)")
    go_back = restores.copy_files(pg, new_timeline=used_since)
    pg.sql("CREATE TABLE lost (n int)")
    lost_oid, console = oid(pg, "lost"), new_console(pg).ready()
    pg.use_xids(100)
    lost, kept = console.table("lost"), console.table("kept")
    console.post("/policies", 201, name="off", selection={"tables": [lost["id"], kept["id"]]}, set=OFF)
    until(lambda: pg.reloptions("lost"))
    console.stop()

    go_back()
    pg.sql("CREATE TABLE accounts (n int)")
    pg.use_xids(500 if used_since else 1)
    assert oid(pg, "accounts") == lost_oid
    console = new_console(pg)
    console.table("accounts")
    until(lambda: pg.reloptions("kept"))
    until(lambda: console.get(f"{console.base}/policies")["items"][0]["compliance"]["drifted"] == 0)
    assert pg.reloptions("accounts") is None
    problem(console.alter(lost, set={"fillfactor": 50}), 404)


@pytest.mark.long
def test_a_crash_or_a_closed_database_changes_no_id(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql(*(f"CREATE TABLE {name} (n int)" for name in ("t", "u", "stays", "stays_too")))
    console = new_console(pg).ready()
    pg.use_xids(50)
    table, started_at = console.table("t"), console.server["capabilities"]["started_at"]
    pg.stop(crash=True)
    pg.start()
    until(lambda: console.server["capabilities"]["started_at"] != started_at)
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS false")
    until(lambda: "app" not in {database["name"] for database in console.server["databases"]})
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS true")
    assert console.table("t")["id"] == table["id"]

    # A table that is made again is another table, also after its database was away.
    pg.sql("DROP TABLE t, u", "CREATE TABLE t (n int)")
    console.table("t", where=lambda current: current["id"] != table["id"])
    problem(console.alter(table, set={"fillfactor": 50}), 404)


@pytest.mark.long
@pytest.mark.parametrize("drop_first", [False, True])
def test_a_copy_that_takes_a_databases_name_takes_its_policies_and_expiries(new_pg, new_console, drop_first):
    pg = new_pg("stock")
    pg.sql(*(f"CREATE TABLE {name} (n int)" for name in ("chosen", "paused")))
    console = new_console(pg).ready()
    chosen = console.table("chosen")
    console.post("/policies", 201, name="full", selection={"tables": [chosen["id"]]}, set={"fillfactor": 80})
    temporary(console, console.table("paused"), **OFF)

    restores.swap_in_a_copy(pg)
    copy = console.table("chosen", where=lambda table: table["id"] != chosen["id"])
    until(lambda: console.get(f"{console.base}/policies")["items"][0]["selection"]["tables"] == [copy["id"]])
    if drop_first:
        pg.admin("DROP DATABASE app_old WITH (FORCE)")
        until(lambda: console.http.get(f"{console.base}/tables/{chosen['id']}").json().get("id") == copy["id"])
    console.http.post(f"{console.base}/temporary-changes/end").raise_for_status()
    until(lambda: console.get(f"{console.base}/changes", expiring=True)["total"] == 0)
    for database in ("app",) if drop_first else ("app", "app_old"):
        assert pg.value("SELECT reloptions FROM pg_class WHERE relname = 'paused'", database) is None


@pytest.mark.long
def test_a_database_that_is_only_renamed_keeps_its_tables_through_a_later_restore(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t (n int)")
    console = new_console(pg).ready()
    table = console.table("t")
    pg.admin("ALTER DATABASE app RENAME TO shop")
    assert console.table("t", "shop")["id"] == table["id"]
    restores.dump_and_restore(pg)
    restored = console.table("t", "shop", where=lambda current: current["id"] != table["id"])
    until(lambda: console.http.get(f"{console.base}/tables/{table['id']}").json().get("id") == restored["id"])


@pytest.mark.long
def test_a_value_that_had_ended_is_reported_when_a_restore_brings_it_back(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t (n int)", "CREATE TABLE on_purpose (n int)")
    console = new_console(pg).ready()
    changes = [temporary(console, console.table(name), **OFF) for name in ("t", "on_purpose")]
    script = restores.dump(pg, "pg_dump", "--create")
    fall_due(console, *changes)
    for change in changes:
        ended(console, change)
    console.alter(console.table("on_purpose"), set=OFF).raise_for_status()

    pg.admin("DROP DATABASE app WITH (FORCE)")
    restores.load(pg, script)
    finding = reported(console, "its value is back")
    assert (finding["table"]["name"], pg.reloptions("t")) == ("t", ["autovacuum_enabled=false"])
    console.http.post(f"/changes/{finding['change_id']}/undo").raise_for_status()
    assert pg.reloptions("t") is None
    until(lambda: late_findings(console) == [])


@pytest.mark.long
def test_a_setting_that_expired_while_its_server_was_a_standby_is_reported_when_that_is_primary_again(
    new_pg, new_console
):
    first = new_pg("stock")
    second = new_pg("stock", launch=False).follow(first)
    hosts = f"host={first.folder},{second.folder} port={first.port},{second.port}"
    console = new_console(f"{hosts} user=postgres target_session_attrs=primary", "--allow-actions").ready()
    change = temporary(console, autovacuum=False)
    first.stop()
    second.admin("SELECT pg_promote()")
    fall_due(console, change)
    ended(console, change)

    second.stop()
    first.start()
    finding = reported(console, "its value is back")
    assert finding["severity"] == "critical"
    console.http.post(f"/changes/{finding['change_id']}/undo").raise_for_status()
    until(lambda: first.value("SHOW autovacuum") == "on")
