"""A temporary change to a table ends, or is reported until it does."""

import contextlib

import pytest

from tests.support import restores
from tests.support.console import problem
from tests.support.expiries import ended, fall_due, in_hours, late_findings, open_alerts, reported, row_of, temporary
from tests.support.proxies import Proxy
from tests.support.waiting import until

ENABLED, THRESHOLD = "autovacuum_enabled", "autovacuum_vacuum_threshold"
OFF = {ENABLED: False}


@pytest.fixture
def table(pg, console, name):
    pg.sql(f"CREATE TABLE {name} ()")
    return console.table(name)


@pytest.fixture
def isolated(new_pg, new_console):
    """Returns a server, a console and its table `t`, for a test that disturbs them."""
    pg = new_pg("stock")
    pg.sql("CREATE TABLE first ()", "CREATE TABLE t ()")
    console = new_console(pg, "--alert-seconds", "1").ready()
    return pg, console, console.table("t")


def obstacle_to_ending(console, change):
    """Lets the change fall due, and returns why its first attempt failed, or None if the change ended."""
    fall_due(console, change)
    until(lambda: not (row := row_of(console, change))["expires_at"] or row["expiry_progress"]["error"])
    error = row_of(console, change)["expiry_progress"]["error"]
    return error and error["detail"]


def test_a_later_permanent_change_ends_an_expiry(pg, console, name, table):
    change = temporary(console, table, **{THRESHOLD: 500}, **OFF)
    for value in (600, 500):
        console.alter(table, set={THRESHOLD: value}).raise_for_status()
    fall_due(console, change)
    ended(console, change)
    assert pg.reloptions(name) == [f"{THRESHOLD}=500"]


def test_asking_for_the_temporary_value_again_extends_it_or_makes_it_permanent(console, table):
    change, later = temporary(console, table, **OFF), in_hours(5)
    assert "cancels that" in " ".join(console.preview(table, set=OFF).json()["notes"])
    assert console.alter(table, set=OFF, expires_at=later).json()["state"] == "unchanged"
    [listed] = console.audit(table_id=table["id"], expiring=True)
    assert (listed["id"], listed["expires_at"][:19]) == (change["id"], later[:19])
    assert console.alter(table, set=OFF).json()["state"] == "unchanged"
    assert console.audit(table_id=table["id"], expiring=True) == []


def test_an_expiry_reverts_each_untouched_value_and_reports_the_other(pg, console, name, table):
    change = temporary(console, table, **{THRESHOLD: 500}, **OFF)
    pg.sql(f"ALTER TABLE {name} SET ({THRESHOLD} = 7, {ENABLED} = off)")
    fall_due(console, change)
    until(lambda: pg.reloptions(name) == [f"{THRESHOLD}=7"])
    assert reported(console, f"Someone has changed {THRESHOLD}")["change_id"] == change["id"]
    rows = [(row["state"], row["summary"]) for row in console.audit(table_id=table["id"], search="(expiry)")]
    assert rows == [("refused", f"Reset {THRESHOLD}"), ("applied", f"Reset {ENABLED}")]
    assert console.http.delete(f"/changes/{change['id']}/expiry").json()["undone_by"] is None
    until(lambda: not late_findings(console))


def test_stacked_changes_end_newest_first_and_value_by_value(pg, console, name, table):
    first = temporary(console, table, **{THRESHOLD: 1}, **OFF)
    second, third = (temporary(console, table, **{THRESHOLD: value}) for value in (2, 3))
    fall_due(console, first)
    until(lambda: pg.reloptions(name) == [f"{THRESHOLD}=3"])
    console.http.post(f"/changes/{third['id']}/undo").raise_for_status()
    fall_due(console, second)
    assert ended(console, first)["undone_by"]
    assert pg.reloptions(name) is None

    first, second = (temporary(console, table, **{THRESHOLD: value}) for value in (1, 2))
    console.http.delete(f"/changes/{second['id']}/expiry").raise_for_status()
    assert row_of(console, first)["expires_at"] is None


def test_undo_and_expiry_follow_a_renamed_table(pg, console, name, table):
    def batch(**terms):
        return console.post("/batches", selection={"tables": [table["id"]]}, **terms)

    permanent, expiring = batch(set={THRESHOLD: 5}), batch(set=OFF, expires_at=in_hours())
    pg.sql(f"ALTER TABLE {name} RENAME TO {name}_old", f"CREATE TABLE {name} WITH ({ENABLED} = false) AS SELECT")
    assert f'"{name}_old"' in console.post(f"/batches/{permanent['batch_id']}/undo/preview")["sql"]
    assert [row["state"] for row in console.post(f"/batches/{permanent['batch_id']}/undo")["items"]] == ["applied"]
    fall_due(console, *expiring["items"])
    ended(console, *expiring["items"])
    assert (pg.reloptions(f"{name}_old"), pg.reloptions(name)) == (None, [f"{ENABLED}=false"])
    pg.sql(f"DROP TABLE {name}_old")


def test_an_expiry_leaves_alone_another_server_whose_table_has_the_same_oid_and_value(new_pg, new_console):
    # An autoanalyze could use up OIDs on only one of the two.
    pg, twin = (new_pg("stock", autovacuum="off") for _ in range(2))
    pg.sql("CREATE TABLE t ()")
    twin.sql(f"CREATE TABLE t () WITH ({ENABLED} = false)")
    oids = "SELECT oid, 't'::regclass::oid FROM pg_database WHERE datname = 'app'"
    assert pg.sql(oids) == twin.sql(oids)
    twin.stop()
    twin_first = f"host={twin.folder},{pg.folder} port={twin.port},{pg.port} user=postgres"
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", twin_first, "--allow-actions").ready()
    change = temporary(console, console.table("t"), **OFF)
    twin.start()
    obstacle = obstacle_to_ending(console, change)
    assert twin.reloptions("t") == [f"{ENABLED}=false"]
    assert "different server" in obstacle
    twin.stop()
    assert ended(console, change)["undone_by"]
    assert pg.reloptions("t") is None


def test_an_expiry_waits_for_a_table_that_a_restore_has_dropped_and_not_yet_created(isolated):
    pg, console, table = isolated
    change = temporary(console, table, **OFF)
    pg.sql("DROP TABLE first, t")
    until(lambda: console.http.get(f"{console.base}/tables/{table['id']}").status_code == 404)
    assert "out of reach" in (obstacle_to_ending(console, change) or "The expiry was forgotten.")
    pg.sql("CREATE TABLE first ()", f"CREATE TABLE t () WITH ({ENABLED} = false)")
    console.table("t")
    assert ended(console, change)["undone_by"]
    assert pg.reloptions("t") is None


@pytest.mark.long
def test_an_expiry_outlasts_a_closed_database(isolated):
    pg, console, table = isolated
    change = temporary(console, table, **OFF)
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS false")
    until(lambda: "app" not in [database["name"] for database in console.server["databases"]])
    fall_due(console, change)
    reported(console, 'database "app" was closed')
    until(lambda: open_alerts(console))
    assert "out of reach" in problem(console.http.post(f"/changes/{change['id']}/undo"), 404)
    pg.admin("ALTER DATABASE app RENAME TO shop", "ALTER DATABASE shop ALLOW_CONNECTIONS true")
    assert ended(console, change)["undone_by"]
    assert pg.value("SELECT reloptions FROM pg_class WHERE relname = 't'", "shop") is None
    until(lambda: not late_findings(console) and not open_alerts(console))


@pytest.mark.long
def test_an_expiry_is_reported_while_the_server_is_down_and_follows_a_restore(isolated):
    pg, console, table = isolated
    change, script = temporary(console, table, **OFF), restores.dump(pg)
    pg.stop()
    until(lambda: console.server["state"] == "down")
    fall_due(console, change)
    reported(console, "unreachable")
    until(lambda: open_alerts(console))
    [gauge] = [line for line in console.http.get(f"{console.url}/metrics").text.split("\n") if "expiries_late{" in line]
    assert gauge.endswith(" 1.0")
    pg.start()
    ended(console, change)

    change = temporary(console, table, **OFF)
    restores.start_empty(pg)
    pg.admin("CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
    until(lambda: console.server["state"] == "up" and len(console.server["databases"]) == 1)
    fall_due(console, change)
    reported(console, "out of reach")
    restores.load(pg, script.replace(b"CREATE ROLE watcher;", b""))
    assert ended(console, change)["undone_by"]
    assert pg.reloptions("t") is None


@pytest.mark.long
def test_a_dropped_table_ends_its_expiry_unless_its_namesake_has_the_value(isolated):
    pg, console, table = isolated
    change = temporary(console, table, **OFF)
    pg.sql(f"DROP TABLE t; CREATE TABLE t () WITH ({ENABLED} = false)")
    fall_due(console, change)
    reported(console, "now has its name")
    assert pg.reloptions("t") == [f"{ENABLED}=false"]
    pg.sql("DROP TABLE t")
    assert ended(console, change)["undone_by"] is None
    [row] = console.audit(search="(expiry)")
    assert (row["state"], row["error"]["detail"]) == ("refused", "The table no longer exists.")


@pytest.mark.long
def test_a_lasting_obstacle_adds_no_audit_rows_and_the_change_ends_once_it_is_gone(isolated):
    pg, console, table = isolated
    change = temporary(console, table, **OFF)
    with pg.locked("t", "SHARE UPDATE EXCLUSIVE"):
        fall_due(console, change)
        reported(console, "holds the table's lock")
        pg.admin("ALTER ROLE owner NOLOGIN")
    reported(console, "not permitted to log in")
    pg.admin("ALTER TABLE t OWNER TO postgres", "ALTER ROLE owner LOGIN", database="app")
    reported(console, "does not own")
    pg.admin("ALTER TABLE t OWNER TO owner", database="app")
    ended(console, change)
    assert [row["state"] for row in console.audit(search="(expiry)")] == ["applied", "failed"]


@pytest.mark.long
def test_a_change_whose_answer_was_lost_still_expires_and_is_never_called_failed(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    with contextlib.closing(Proxy(pg.port)) as proxy:
        action_dsn = f"host=127.0.0.1 port={proxy.port} user=postgres dbname=postgres"
        (pg.data / "pg_hba.conf").write_text("local all all trust\nhost all all 127.0.0.1/32 trust\n")
        pg.admin("SELECT pg_reload_conf()")
        console = new_console(pg.dsn(user="watcher"), "--action-dsn", action_dsn, "--allow-actions").ready()
        table = console.table("t")
        # This keeps the monitoring role from checking the outcome.
        pg.admin("REVOKE CONNECT ON DATABASE app FROM PUBLIC")
        proxy.cut_only_after, proxy.cut_after = b"ALTER TABLE", b"COMMIT"
        problem(console.alter(table, set=OFF, expires_at=in_hours()), 503)
        [change] = console.changes()
        until(lambda: pg.reloptions("t"))
        fall_due(console, change)
        until(lambda: pg.reloptions("t") is None)
        pg.admin("GRANT CONNECT ON DATABASE app TO PUBLIC")
        row = until(lambda: latest if (latest := row_of(console, change))["state"] != "unconfirmed" else None)
        assert (row["state"], row["expires_at"]) == ("applied", None)


@pytest.mark.long
def test_a_batch_expires_on_one_connection_and_is_one_finding(new_pg, new_console):
    pg = new_pg("stock", log_connections="on")
    pg.sql(*(f"CREATE TABLE t{n} ()" for n in range(100)))
    console = new_console(pg, "--sweep-seconds", "600").ready()
    console.table("t99")

    def connections():
        return sum("authorized" in line and "database=app" in line for line in pg.logged.split("\n"))

    def batch():
        return console.post("/batches", selection={"pattern": "t*"}, set=OFF, expires_at=in_hours())

    made, before = batch(), connections()
    fall_due(console, *made["items"])
    until(lambda: len(console.audit(search="(expiry)", state="applied")) == 100, timeout=120)
    assert connections() - before <= 4
    assert pg.value("SELECT count(reloptions) FROM pg_class WHERE relname ~ '^t[0-9]'") == 0

    made = batch()
    pg.admin("REASSIGN OWNED BY owner TO postgres", database="app")
    fall_due(console, *made["items"])
    finding = reported(console, "does not own")
    assert ("100 tables" in finding["title"], finding["batch_id"]) == (True, made["batch_id"])
    assert console.http.delete(f"{console.base}/batches/{made['batch_id']}/expiry").json()["total"] == 100
    until(lambda: not late_findings(console))
