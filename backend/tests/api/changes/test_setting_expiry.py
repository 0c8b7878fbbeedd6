"""The audit row, the restart banner and an expiry all follow what the server has, or will have after a restart."""

import pytest

from tests.support import restores
from tests.support.console import problem
from tests.support.expiries import ended, fall_due, in_hours, late_findings, open_alerts, reported, row_of, temporary
from tests.support.waiting import until

AGE, THRESHOLD, MEMORY = "autovacuum_freeze_max_age", "autovacuum_vacuum_threshold", "autovacuum_work_mem"


@pytest.fixture
def isolated(new_pg, new_console):
    pg = new_pg("stock")
    arguments = pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions", "--alert-seconds", "1"
    return pg, new_console(*arguments).ready()


def change(console, **body):
    return console.http.patch(f"{console.base}/settings", json=body)


def in_psql(pg, statement):
    loaded_at = pg.value("SELECT pg_conf_load_time()")
    pg.admin(statement, "SELECT pg_reload_conf()")
    until(lambda: pg.value("SELECT pg_conf_load_time()") != loaded_at)


def banner_shows(console, expected):
    def matches():
        console.http.post(f"{console.base}/refresh")
        items = console.get(f"{console.base}/settings")["items"]
        return {setting["name"]: setting["pending"] for setting in items if setting["pending_restart"]} == expected

    until(matches)


def restart(pg, console):
    pg.stop()
    pg.start()
    until(lambda: console.http.post(f"{console.base}/settings/preview", json={"reset": [AGE]}).is_success)
    until(lambda: console.server["state"] == "up")


def test_an_expiry_of_server_settings_goes_value_by_value(isolated):
    pg, console = isolated
    made = temporary(console, autovacuum=False, **{THRESHOLD: 500})
    in_psql(pg, f"ALTER SYSTEM SET {THRESHOLD} = 7")
    fall_due(console, made)
    until(lambda: pg.value("SHOW autovacuum") == "on")
    assert pg.value(f"SHOW {THRESHOLD}") == "7"
    reported(console, f"Someone has changed {THRESHOLD}")
    until(lambda: open_alerts(console))
    change(console, set={THRESHOLD: 7}).raise_for_status()
    assert row_of(console, made)["expires_at"] is None

    made = temporary(console, autovacuum=False)
    pg.admin("ALTER SYSTEM RESET autovacuum")  # Without a reload, autovacuum stays off.
    fall_due(console, made)
    ended(console, made)
    assert pg.value("SHOW autovacuum") == "on"


@pytest.mark.parametrize("reads_files", [True, pytest.param(False, marks=pytest.mark.long)])
def test_a_value_that_the_server_raises_is_applied_and_expires(flavour, new_pg, new_console, reads_files):
    pg = new_pg(flavour)
    if reads_files or pg.major < 15:
        pg.admin("ALTER ROLE owner SUPERUSER")
    else:
        pg.admin(f"GRANT ALTER SYSTEM ON PARAMETER {MEMORY} TO owner", "GRANT ALL ON FUNCTION pg_reload_conf TO owner")
    console = new_console(pg).ready()
    made = temporary(console, **{MEMORY: 10})
    minimum = pg.value(f"SHOW {MEMORY}")
    assert (made["state"], made["note"]) == ("applied", f"In force: {MEMORY} = {minimum}.")
    fall_due(console, made)
    assert ended(console, made)["undone_by"]
    assert (pg.value(f"SHOW {MEMORY}"), "ERROR" in pg.logged) == ("-1", False)


@pytest.mark.long
def test_the_restart_banner_and_the_audit_row_follow_the_files(isolated):
    pg, console = isolated
    made = change(console, set={AGE: 300_000_000}).json()
    banner_shows(console, {AGE: "300000000"})
    restart(pg, console)
    banner_shows(console, {})
    undo = console.http.post(f"/changes/{made['id']}/undo")
    assert undo.status_code == 200, undo.text
    assert undo.json()["note"] == f"Restart the server for {AGE}. Until then: {AGE} = 300000000."
    banner_shows(console, {AGE: "200000000"})
    in_psql(pg, f"ALTER SYSTEM SET {AGE} = 400000000")
    banner_shows(console, {AGE: "400000000"})

    in_psql(pg, f"ALTER SYSTEM RESET {AGE}")
    restart(pg, console)
    made = change(console, set={AGE: 300_000_000}).json()
    banner_shows(console, {AGE: "300000000"})
    assert console.http.post(f"/changes/{made['id']}/undo").json()["note"] == f"In force: {AGE} = 200000000."
    banner_shows(console, {})


@pytest.mark.long
def test_a_temporary_value_that_needs_a_restart_is_reported_until_then(isolated):
    pg, console = isolated
    made = temporary(console, **{AGE: 300_000_000})
    restart(pg, console)
    fall_due(console, made)
    reported(console, "only with a restart")
    assert AGE not in (pg.data / "postgresql.auto.conf").read_text()
    restart(pg, console)
    assert ended(console, made)["undone_by"]
    until(lambda: not late_findings(console))


@pytest.mark.long
def test_a_value_that_was_written_but_never_loaded_expires_too(isolated):
    pg, console = isolated
    change(console, set={THRESHOLD: 60}).raise_for_status()
    conf, auto = pg.data / "postgresql.conf", pg.data / "postgresql.auto.conf"
    good = conf.read_text()
    conf.write_text(good + "no such syntax here\n")
    reloads = pg.logged.count("received SIGHUP")
    problem(change(console, set={THRESHOLD: 500}, expires_at=in_hours()), 503)
    unloaded = console.changes()[0]
    # The change reloads once, and pgvac reloads twice more to find out whether it took effect.
    until(lambda: pg.logged.count("received SIGHUP") >= reloads + 3)
    assert row_of(console, unloaded)["state"] == "unconfirmed"
    fall_due(console, unloaded)
    ended(console, unloaded)
    assert f"{THRESHOLD} = '60'" in auto.read_text()

    conf.write_text(good)
    made = temporary(console, autovacuum=False)
    conf.write_text(good + "no such syntax here\n")
    fall_due(console, made)
    assert reported(console, "has not loaded it")["severity"] == "critical"
    conf.write_text(good)
    in_psql(pg, "SELECT")
    ended(console, made)
    assert pg.value("SHOW autovacuum") == "on"


@pytest.mark.long
def test_another_cluster_is_changed_only_where_it_has_the_temporary_value(isolated):
    pg, console = isolated
    change(console, set={THRESHOLD: 60}).raise_for_status()
    carried, lost = temporary(console, autovacuum=False), temporary(console, **{MEMORY: 2048})
    reset = change(console, reset=[THRESHOLD], expires_at=in_hours()).json()
    restores.dump_and_restore(pg)
    in_psql(pg, "ALTER SYSTEM SET autovacuum = off")
    fall_due(console, carried, lost, reset)
    assert [ended(console, made)["undone_by"] is not None for made in (carried, lost)] == [True, True]
    reported(console, f"Someone has changed {THRESHOLD}")
    assert [pg.value(f"SHOW {name}") for name in ("autovacuum", MEMORY, THRESHOLD)] == ["on", "-1", "50"]
