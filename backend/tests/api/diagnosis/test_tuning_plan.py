import subprocess
import threading

import pytest

from tests.support import tuning
from tests.support.accounts import signed_in
from tests.support.console import problem
from tests.support.tuning import LAX, QUIET, TIGHT, statistic, wait_for_plan
from tests.support.waiting import until

ODD = '"it\'s ""odd"" %s"'
PATH = "/tuning-plan/applications"
LOWERED = {"autovacuum_vacuum_scale_factor=0.05", "autovacuum_vacuum_threshold=1000"}


def options(pg, name):
    return set(pg.reloptions(name.replace("'", "''")))


def cost_limit(pg):
    return pg.value("SHOW autovacuum_vacuum_cost_limit")


def behind(new_pg, flavour="stock"):
    """Starts a server that needs a larger budget, and lower thresholds on two tables."""
    pg = new_pg(flavour, **QUIET, **TIGHT, autovacuum_max_workers=1)
    pg.sql(*(f"CREATE TABLE {name} (id int) WITH ({LAX})" for name in (ODD, "plain")))
    tuning.fill_and_delete(pg, ODD, "plain")
    tuning.occupy_workers(pg, [5000])
    return pg


def whole_plan(console):
    kinds = ["cost_budget", "dead_row_threshold", "dead_row_threshold"]
    return wait_for_plan(console, lambda plan: [step["kind"] for step in plan["steps"]] == kinds)


def test_a_preview_is_applied_exactly_and_once_and_is_undone_in_one_step(new_pg, new_console):
    pg = behind(new_pg)
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    plan, before = whole_plan(console), options(pg, "plain")
    assert plan["limit"] == "cost_budget"

    def apply(preview, client=console.http):
        return client.post(console.base + PATH, json={"seen": preview["seen"]})

    assert "no step" in problem(console.http.post(f"{console.base}{PATH}/preview", json={"steps": ["memory"]}), 409)
    assert "no such" in problem(apply({"seen": "0"}), 404)
    for statement in (
        "ALTER TABLE plain SET (autovacuum_vacuum_threshold = 7)",
        "ALTER SYSTEM SET autovacuum_vacuum_cost_limit = 20",
    ):
        outdated = console.post(f"{PATH}/preview")
        pg.admin(statement, "SELECT pg_reload_conf()", database="app")
        assert "changed since the preview" in problem(apply(outdated), 409)
    pg.sql("ALTER TABLE plain RESET (autovacuum_vacuum_threshold)")
    assert (console.changes(), cost_limit(pg)) == ([], "20")

    preview = console.post(f"{PATH}/preview")
    assert "admin role" in problem(apply(preview, signed_in(console, "olga", "operator")[1]), 403)
    pg.sql(f"CREATE TABLE later (id int) WITH ({LAX})")
    tuning.fill_and_delete(pg, "later")
    wait_for_plan(console, lambda plan: len(plan["steps"]) == 4)
    rows = apply(preview).raise_for_status().json()["items"]
    assert [row["state"] for row in rows] == ["applied"] * 3
    shown = [line for line in preview["sql"].split("\n") if not line.startswith("--")]
    assert [line for row in rows for line in row["sql"].split("\n")] == shown
    assert (cost_limit(pg), options(pg, "later")) == ("200", before)
    assert options(pg, ODD) >= LOWERED
    assert "applied already" in problem(apply(preview), 409)
    until(lambda: not any(statistic(pg, name, "n_dead_tup") for name in (ODD, "plain", "waiting")))

    undo = f"{PATH}/{preview['seen']}/undo"
    assert console.post(f"{undo}/preview")["sql"].count("ALTER") == 4
    assert [row["state"] for row in console.post(undo, cancel_autovacuum=True)["items"]] == ["applied"] * 3
    assert (cost_limit(pg), options(pg, ODD), options(pg, "plain")) == ("20", before, before)
    [applied] = console.get(console.base + PATH)["items"]
    assert applied["changes"] == {"in_force": 0, "undone": 3, "not_made": 0}
    assert "nothing left" in problem(console.http.post(console.base + undo), 409)


@pytest.mark.long
def test_without_alter_system_the_tables_are_still_changed_and_the_settings_are_awaited(flavour, new_pg, new_console):
    pg = behind(new_pg, flavour)
    pg.admin("ALTER TABLE plain OWNER TO postgres", database="app")
    console = new_console(pg).ready()
    whole_plan(console)
    preview = console.post(f"{PATH}/preview")
    assert (preview["obstacle"], preview["sql"].count("ALTER"), preview["required_role"]) == (None, 1, "operator")
    assert "may not change" in preview["settings"]["obstacle"]["detail"]
    assert [bool(table["obstacle"]) for table in preview["tables"]] == [False, True]
    assert "Raise it first" in preview["notes"][0]
    snippet = console.http.get(f"{console.base}/tuning-plan/export", params={"part": "settings"}).text
    assert snippet == preview["settings"]["snippet"] + "\n"

    assert [row["state"] for row in console.post(PATH, seen=preview["seen"])["items"]] == ["applied"]
    assert (options(pg, ODD) >= LOWERED, options(pg, "plain") >= LOWERED, cost_limit(pg)) == (True, False, "20")
    [applied] = console.get(console.base + PATH)["items"]
    assert applied["awaited_settings"] == {"autovacuum_vacuum_cost_limit": "200", "autovacuum_vacuum_cost_delay": "2ms"}
    with (pg.data / "postgresql.conf").open("a") as conf:
        conf.write(snippet)
    pg.admin("SELECT pg_reload_conf()")
    wait_for_plan(console, lambda _: not console.get(console.base + PATH)["items"][0]["awaited_settings"])
    assert "ERROR" not in pg.logged


@pytest.mark.long
def test_a_plan_that_stops_after_its_settings_were_written_says_so_and_can_be_undone(new_pg, new_console):
    pg = behind(new_pg)
    console = new_console(pg.dsn(), "--allow-actions").ready()
    whole_plan(console)
    conf = pg.data / "postgresql.conf"
    valid = conf.read_text()
    conf.write_text(valid + "not a setting at all\n")
    seen = console.post(f"{PATH}/preview")["seen"]
    assert "part of the way" in problem(console.http.post(console.base + PATH, json={"seen": seen}), 503)
    [applied] = console.get(console.base + PATH)["items"]
    assert applied["changes"] == {"in_force": 1, "undone": 0, "not_made": 2}

    conf.write_text(valid)
    assert [row["state"] for row in console.post(f"{PATH}/{seen}/undo")["items"]] == ["applied"]
    assert pg.value("SELECT count(*) FROM pg_file_settings WHERE sourcefile ~ 'auto' AND name ~ 'cost'") == 0


@pytest.mark.long
def test_a_read_only_console_exports_a_script_that_psql_runs(flavour, new_pg, new_console):
    pg = behind(new_pg, flavour)
    console = new_console(pg.dsn(user="watcher")).ready()
    whole_plan(console)
    seen = console.post(f"{PATH}/preview")["seen"]
    assert "read-only" in problem(console.http.post(console.base + PATH, json={"seen": seen}), 403)
    path = f"{console.base}/tuning-plan/export"
    assert "ALTER SYSTEM" not in console.http.get(path, params={"part": "reloptions"}).text
    command = [pg.bindir / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", pg.dsn()]
    subprocess.run(command, input=console.http.get(path).text, text=True, check=True)
    assert (cost_limit(pg), options(pg, ODD) >= LOWERED, options(pg, "plain") >= LOWERED) == ("200", True, True)


@pytest.mark.long
def test_under_steady_churn_the_peak_falls_and_is_shown_against_the_prediction(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum_analyze_threshold=10**9)
    pg.sql("CREATE TABLE t WITH (autovacuum_vacuum_scale_factor = 1) AS SELECT generate_series(1, 40000) AS id")
    pg.sql("CREATE INDEX ON t (id)", "VACUUM ANALYZE t")
    stopped, peaks = threading.Event(), [0]

    def churn():
        with pg.connect() as conn:
            while not stopped.wait(0.1):
                conn.execute("UPDATE t SET id = id + 40000 WHERE id IN (SELECT id FROM t ORDER BY id LIMIT 150)")
                peaks.append(conn.execute("SELECT pg_stat_get_dead_tuples('t'::regclass)").fetchone()[0])

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        console = new_console(pg).ready()
        plan = wait_for_plan(console, lambda plan: plan["steps"] and max(peaks) > 25_000)
        assert plan["limit"] == "thresholds"
        choices = {"cancel_autovacuum": True}
        console.post(PATH, seen=console.post(f"{PATH}/preview", **choices)["seen"], **choices)
        vacuums = statistic(pg, "t", "autovacuum_count")
        until(lambda: statistic(pg, "t", "autovacuum_count") > vacuums)
        before, peaks[:] = max(peaks), [0]

        def peak_figure():
            [applied] = console.get(console.base + PATH)["items"]
            return next(figure for figure in applied["outcome"]["figures"] if figure["label"] == "Peak dead rows")

        wait_for_plan(
            console, lambda _: peak_figure()["complete"] and statistic(pg, "t", "autovacuum_count") > vacuums + 3
        )
    finally:
        stopped.set()
        thread.join()
    assert 0 < peak_figure()["actual"] < before / 2
    assert max(peaks) < before / 2
    assert 3000 < peak_figure()["with_plan"] < before / 2
