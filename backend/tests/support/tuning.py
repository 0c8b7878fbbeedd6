"""Causes the troubles that the tuning plan answers, on a real server."""

from tests.support.waiting import until

QUIET = {"autovacuum": "off", "autovacuum_analyze_threshold": 10**9, "shared_buffers": "8MB"}
"""No autovacuum runs until `start_autovacuum`, and then only on the tables that a test has made due."""
TIGHT = {"autovacuum_vacuum_cost_limit": 20, "autovacuum_vacuum_cost_delay": "20ms"}
LAX = "autovacuum_vacuum_scale_factor = 2, autovacuum_vacuum_insert_scale_factor = 2"


def start_autovacuum(pg):
    for database in ("postgres", "template1", "app"):
        catalogs = (
            "SELECT string_agg(relid::regclass::text, ', ') FROM pg_stat_sys_tables WHERE schemaname = 'pg_catalog'"
        )
        pg.admin(f"VACUUM {pg.value(catalogs, database)}", database=database)
    pg.admin("ALTER SYSTEM SET autovacuum = on", "SELECT pg_reload_conf()")


def due_table(pg, name, pages, options=""):
    """Creates a table with a row on each page, and half of those rows dead."""
    pg.sql(
        f"CREATE UNLOGGED TABLE {name} WITH (fillfactor = 10 {options and ', ' + options})"
        f" AS SELECT n AS id, repeat('x', 500) AS body FROM generate_series(1, {pages}) n"
    )
    pg.sql(f"ANALYZE {name}", f"DELETE FROM {name} WHERE id % 2 = 0")


def occupy_workers(pg, pages, options=""):
    """Starts an autovacuum of a table of each size, and then makes the small table `waiting` due."""
    names = [f"busy_{n}" for n in range(len(pages))]
    for name, count in zip(names, pages, strict=True):
        due_table(pg, name, count, options)
    pg.sql("CREATE TABLE waiting AS SELECT generate_series(1, 500) AS id")
    start_autovacuum(pg)
    until(lambda: all(map(pg.vacuum_pid, names)))
    pg.sql("DELETE FROM waiting")
    return names


def fill_and_delete(pg, *tables):
    """Gives each table, which must have LAX thresholds, 110,000 dead rows that do not make it due."""
    for name in tables:
        pg.sql(f"INSERT INTO {name} (id) SELECT generate_series(1, 200000)")
        pg.sql(f"VACUUM ANALYZE {name}", f"DELETE FROM {name} WHERE id <= 110000")


def statistic(pg, name, counter):
    literal = name.replace("'", "''")
    return pg.value(f"SELECT {counter} FROM pg_stat_user_tables WHERE relid = '{literal}'::regclass")


def restart_vacuums_that_ignore_a_reload(pg):
    """Does what the plan's note says for a server before 16."""
    if pg.major < 16:
        pg.admin("SELECT pg_terminate_backend(pid) FROM pg_stat_progress_vacuum")


def wait_for_plan(console, where):
    def current():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        plan = console.wait_for("tuning-plan", lambda plan: True)
        return plan if where(plan) else None

    return until(current, timeout=60)
