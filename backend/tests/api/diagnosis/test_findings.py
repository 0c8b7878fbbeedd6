import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem
from tests.support.fixes import wait_until_gone
from tests.support.waiting import until

ODD_NAME = '"it\'s ""odd"" %s"'


@pytest.mark.long
def test_high_thresholds_are_found_can_be_snoozed_and_are_fixed_by_the_offered_sql(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    lax = "autovacuum_vacuum_scale_factor = 2, autovacuum_vacuum_insert_scale_factor = 2"
    rows = "SELECT generate_series(1, 200000) AS id"
    pg.sql(*(f"CREATE TABLE {name} WITH ({lax}) AS {rows}" for name in (ODD_NAME, "log")))
    until(lambda: pg.value("SELECT count(*) FROM pg_stat_user_tables WHERE last_autoanalyze > last_autovacuum") == 2)
    pg.sql(f"DELETE FROM {ODD_NAME} WHERE id <= 110000", f"INSERT INTO log {rows}")
    console = new_console(pg).ready()
    rare, late = console.finding("rare_vacuum"), console.finding("late_insert_vacuum", "log")
    assert "110,000 dead rows and 90,000 live rows" in rare["evidence"][0]
    assert ("Before PostgreSQL 18" in late["fix"]) == (pg.major < 18)

    path = f"{console.base}/findings/{rare['id']}/snooze"
    soon = datetime.now(UTC) + timedelta(hours=1)
    assert "future" in problem(console.http.put(path, json={"reason": "x", "until": "2020-01-01T00:00:00Z"}), 422)
    assert "reason" in problem(console.http.put(path, json={"reason": " ", "until": soon.isoformat()}), 422)
    console.http.put(path, json={"reason": "until the move", "until": soon.isoformat()}).raise_for_status()
    assert [finding["snooze"]["reason"] for finding in console.findings(snoozed=True)] == ["until the move"]
    assert console.server["findings"] == {"critical": 0, "warning": 1, "advice": 0, "worst": late["title"]}
    for _ in range(2):
        console.http.delete(path).raise_for_status()
    assert not console.findings(snoozed=True)
    name = f'"{rare["title"]}" in database app'
    assert [row["summary"] for row in console.audit(search="snooze", state="applied")] == [
        f"End the snooze of {name}",
        f"Snooze {name} until {soon:%Y-%m-%d %H:%M} UTC: until the move",
    ]
    soon = datetime.now(UTC) + timedelta(seconds=2)
    console.http.put(path, json={"reason": "briefly", "until": soon.isoformat()}).raise_for_status()
    until(lambda: not console.findings(snoozed=True))

    pg.sql(rare["sql"], late["sql"])
    wait_until_gone(console, rare)
    wait_until_gone(console, late)
    assert "no such finding" in problem(
        console.http.put(path, json={"reason": "x", "until": f"{soon + timedelta(days=1)}"}), 404
    )


@pytest.mark.long
@pytest.mark.parametrize("naptime", ["1s", "1min"])
def test_a_healthy_server_under_pgbench_has_no_finding(flavour, naptime, new_pg, new_console):
    pg = new_pg(flavour, autovacuum_naptime=naptime)
    pg.run("pgbench", "--initialize", "--scale=10", pg.dsn("app"))
    console = new_console(pg, "--sweep-seconds", "1").ready()
    load = threading.Thread(target=pg.run, args=("pgbench", "--time=25", "--client=3", pg.dsn("app")))
    load.start()
    diagnosis_times = set()

    def load_finished_with_no_findings():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        page = console.wait_for("findings", lambda page: page["incomplete"] is None)
        assert page["items"] == []
        diagnosis_times.add(page["diagnosed_at"])
        load.join(1)
        return not load.is_alive() and len(diagnosis_times) >= 4

    until(load_finished_with_no_findings, timeout=120)
    assert pg.value("SELECT count(*) FROM pgbench_history", database="app") > 1000
