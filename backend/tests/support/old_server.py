"""Servers that are old enough for anti-wraparound vacuums after few XIDs, and the emergency plan's job."""

from tests.support.console import ENDED
from tests.support.waiting import until

MAX_AGE = 100_000
SLOW_AUTOVACUUM = ("autovacuum_vacuum_cost_delay = 100", "autovacuum_vacuum_cost_limit = 1")


def old_server(new_pg, flavour, **settings):
    """It has no templates, since each database adds some seventy catalogs to freeze."""
    pg = new_pg(flavour, **{"autovacuum_freeze_max_age": MAX_AGE} | settings)
    for template in ("template0", "template1"):
        pg.admin(f"ALTER DATABASE {template} IS_TEMPLATE false", f"DROP DATABASE {template}")
    return pg


def throttled_old_table(pg, name):
    """Creates a table whose anti-wraparound vacuum will outlast the test, and that gets no other autovacuum."""
    options = ", ".join((*SLOW_AUTOVACUUM, "autovacuum_enabled = false", "fillfactor = 10"))
    pg.sql(f"CREATE TABLE {name} WITH ({options}) AS SELECT generate_series(1, 30000) AS id", f"ANALYZE {name}")


def freeze_all_but(pg, name):
    others = f"SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relname <> '{name}'"
    pg.admin("VACUUM FREEZE " + ", ".join(other for (other,) in pg.admin(others, database="app")), database="app")
    pg.admin("VACUUM FREEZE")


def database_age(pg, name="app"):
    return pg.value(f"SELECT age(datfrozenxid) FROM pg_database WHERE datname = '{name}'")


def server_age(pg):
    return pg.value("SELECT max(age(datfrozenxid)) FROM pg_database")


def plan_job(console, where):
    return until(lambda: job if where(job := console.get(f"{console.base}/emergency")["job"]) else None, timeout=150)


def run_plan(console):
    """Previews and starts the emergency plan, and returns its job once that has ended."""
    assert console.post("/emergency/preview")["obstacle"] is None
    console.post("/emergency", 202)
    return plan_job(console, lambda job: job["state"] in ENDED)
