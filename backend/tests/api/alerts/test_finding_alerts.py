"""Any finding can alert, and an alert ends only when its trouble has."""

from datetime import datetime, timedelta

import pytest

from tests.api.alerts.test_alerts import NO_PROXY, SHORT_DELAY, add_route, wait_for_alert
from tests.support.console import problem
from tests.support.health import abandon_slots
from tests.support.waiting import until


def firing(console, rule):
    return [alert for alert in console.get("/alerts", firing=True)["items"] if alert["rule"] == rule]


@pytest.mark.long
def test_autovacuum_off_and_an_abandoned_slot_alert_by_default(new_pg, new_console, web):
    pg = new_pg("stock", autovacuum="off", max_slot_wal_keep_size="32MB")
    abandon_slots(pg, "forgotten")
    pg.admin("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 9000000))")
    console = new_console(pg, *SHORT_DELAY, env=NO_PROXY).ready()
    add_route(console, web.webhook())
    add_route(console, web.webhook("/chosen"), rules=["autovacuum_off"])
    assert sorted(web.events(at_least=2)) == [("abandoned_slot", "critical"), ("autovacuum_off", "critical")]
    metrics = console.http.get(f"{console.url}/metrics").text
    assert all(f'pgvac_rule_findings{{rule="{rule}"' in metrics for rule in ("abandoned_slot", "autovacuum_off"))
    pg.admin("ALTER SYSTEM SET autovacuum = on", "SELECT pg_reload_conf()")
    assert web.events("/chosen", 2) == [("autovacuum_off", "critical"), ("autovacuum_off", "resolved")]


@pytest.mark.long
def test_the_wait_and_the_resolve_hold_for_each_severity(new_pg, new_console, web):
    pg = new_pg("stock")
    pg.admin("REVOKE pg_monitor FROM watcher")
    console = new_console(pg, "--alert-seconds", "25", env=NO_PROXY).ready()
    add_route(console, web.webhook())
    add_route(console, web.webhook("/pager"), least_severity="critical")
    warning = wait_for_alert(console, "lost_monitoring")

    pg.stop()
    until(lambda: console.server["state"] == "down")
    went_down_at = datetime.fromisoformat(console.server["checked_at"])
    # Alerts are evaluated every 5 seconds, so one evaluation has seen this outage. None may page before 25.
    until(lambda: datetime.fromisoformat(console.server["checked_at"]) > went_down_at + timedelta(seconds=6))
    assert (firing(console, "lost_monitoring")[0]["severity"], web.events("/pager")) == ("warning", [])
    web.taken("/pager", 1)
    pg.start()
    assert web.events("/pager", 2) == [("lost_monitoring", "critical"), ("lost_monitoring", "resolved")]
    [still_open] = firing(console, "lost_monitoring")
    assert (still_open["id"], still_open["severity"]) == (warning["id"], "warning")
    assert web.events() == [("lost_monitoring", "warning"), ("lost_monitoring", "critical")]


def outlast_the_delay(pg, console):
    """Another alert starts and ends, so any that was going to end has had the time to."""
    pg.admin("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
    until(lambda: "autovacuum_off" in [alert["key"] for alert in firing(console, "autovacuum_off")])
    pg.admin("ALTER SYSTEM RESET autovacuum", "SELECT pg_reload_conf()")
    until(lambda: "autovacuum_off" not in [alert["key"] for alert in firing(console, "autovacuum_off")])


@pytest.mark.long
def test_a_flood_is_bounded_and_a_finding_that_it_crowds_out_is_not_resolved(new_pg, new_console, web):
    pg = new_pg("stock", max_replication_slots=30)
    abandon_slots(pg, "older")
    pg.admin("CHECKPOINT")
    abandon_slots(pg, "newer")
    console = new_console(pg, *SHORT_DELAY, env=NO_PROXY).ready()
    add_route(console, web.webhook(), rules=["abandoned_slot"])
    web.taken(at_least=2)
    pg.admin("SELECT pg_copy_physical_replication_slot('older', 'copy' || n) FROM generate_series(1, 22) n")
    until(lambda: console.server["findings"]["warning"] == 24)
    assert "abandoned_slot-newer" not in [finding["id"] for finding in console.findings()]
    web.taken(at_least=6)
    outlast_the_delay(pg, console)
    assert web.events() == [("abandoned_slot", "warning")] * 6
    pg.admin("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
    assert web.events(at_least=12)[6:] == [("abandoned_slot", "resolved")] * 6


@pytest.mark.long
def test_a_finding_in_a_database_that_is_closed_is_not_resolved(new_pg, new_console, web):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 20000)", "ANALYZE t")
    console = new_console(pg, *SHORT_DELAY, "--sweep-seconds", "600", env=NO_PROXY).ready()
    finding = console.finding("autovacuum_off")
    add_route(console, web.webhook(), rules=["autovacuum_off"])
    [alert] = until(lambda: firing(console, "autovacuum_off"))
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS false")
    console.wait_for("findings", lambda page: "allows no connections" in str(page["incomplete"]))
    until(lambda: console.post("/refresh", 204) or finding["id"] not in str(console.findings()), timeout=90)
    outlast_the_delay(pg, console)
    assert [each["id"] for each in firing(console, "autovacuum_off")] == [alert["id"]]


def test_a_route_gets_all_that_is_critical_unless_it_names_its_rules(new_console, web):
    console = new_console()

    def saved(method="POST", path="", **fields):
        body = {"name": "r", "receiver": web.webhook()} | fields
        return console.http.request(method, f"/alerts/routes{path}", json=body)

    route, rules = saved().json(), console.get("/alerts/rules")["items"]
    assert (route["other_rules"], {*route["rules"]}) == ("critical", {rule["id"] for rule in rules if rule["default"]})
    assert saved(rules=[rule["id"] for rule in rules]).json()["other_rules"] == "none"
    assert saved("PUT", f"/{route['id']}", rules=route["rules"]).json()["other_rules"] == "critical"
    assert saved("PUT", f"/{route['id']}", rules=["wraparound"]).json()["other_rules"] == "none"
    assert saved(rules=[], other_rules="warning").status_code == 201
    assert "would get nothing" in problem(saved(rules=[]), 422)
    assert "autovacuum_off" in problem(saved(rules=["autovacum_off"]), 422)
