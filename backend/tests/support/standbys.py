"""Standbys, and a console that monitors several servers."""

import contextlib

from tests.support.waiting import until

# A standby inherits its upstream's settings.
FEEDBACK = {"hot_standby_feedback": "on", "wal_receiver_status_interval": 1}


def standby_of(new_pg, flavour, upstream, slot=None):
    """Starts a standby under the default application_name, and returns it once it is streaming."""
    standby = new_pg(flavour, launch=False)
    with_slot = ["--create-slot", f"--slot={slot}"] if slot else []
    standby.run("pg_basebackup", "-d", upstream.dsn(), "-D", str(standby.data), "-R", "-N", "-cfast", *with_slot)
    with (standby.data / "postgresql.auto.conf").open("a") as conf:
        conf.write(f"primary_slot_name = '{slot or ''}'\n")
    standby.start()
    until(lambda: standby.value("SELECT count(*) FROM pg_stat_wal_receiver WHERE status = 'streaming'"))
    return standby


def catch_up(standby, primary):
    lsn = primary.value("SELECT pg_current_wal_flush_lsn()::text")
    until(lambda: standby.value(f"SELECT pg_last_wal_replay_lsn() >= '{lsn}'"))


def monitor(console, pg, name, database="postgres", action_role=None, allow_actions=False):
    """Adds a server, and returns its id. Reading `base` first keeps it pointing at the console's first server."""
    assert console.base
    body = {"name": name, "dsn": pg.dsn(database, "watcher"), "allow_actions": allow_actions}
    response = console.http.post("/servers", json=body | {"action_dsn": action_role and pg.dsn(user=action_role)})
    assert response.status_code == 201, response.text
    return response.json()["id"]


def feedback_xmins(pg):
    """Returns the XID age of what each standby holds on this server, oldest first."""
    query = (
        "SELECT age(coalesce(backend_xmin, xmin)) AS age FROM pg_stat_replication"
        " LEFT JOIN pg_replication_slots ON active_pid = pid ORDER BY age DESC NULLS LAST"
    )
    return [age for [age] in pg.admin(query)]


@contextlib.contextmanager
def long_query(pg, application="report"):
    """Keeps a statement running that holds a snapshot, and returns its pid."""
    with contextlib.closing(pg.connect(application_name=application)) as conn:
        conn.pgconn.send_query(b"SELECT pg_sleep(600), 'private words'")
        pid = conn.info.backend_pid
        until(lambda: pg.value(f"SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE pid = {pid}"))
        yield pid
