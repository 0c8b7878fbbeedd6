"""A slot that nothing reads may still have a consumer, and then dropping it is not the fix."""

import pytest

from tests.support.standbys import monitor
from tests.support.subscriptions import replicating_pair, write_wal
from tests.support.waiting import until

pytestmark = pytest.mark.long


def test_the_slot_of_a_failing_subscription_names_it(flavour, new_pg, new_console):
    publisher, subscriber = replicating_pair(new_pg, flavour)
    subscriber.sql("INSERT INTO t VALUES (1)")
    publisher.sql("INSERT INTO t VALUES (1)")
    write_wal(publisher)
    console = new_console(publisher.dsn(), "--allow-actions").ready()
    if publisher.major >= 17:
        retried = console.finding("abandoned_slot", where=lambda finding: "keeps reconnecting" in finding["title"])
        assert (retried["sql"], retried["clearances"]) == (None, [])

    monitor(console, subscriber, "reports")
    cause = {14: "not connected", 15: "failing", 16: "failing", 17: "failing"}.get(subscriber.major, "(insert_exists)")
    finding = console.finding("abandoned_slot", where=lambda finding: cause in finding["evidence"][-1])
    assert finding["title"] == "Replication slot feed is waiting for subscription sub on reports"
    assert (finding["sql"], finding["clearances"]) == (None, [])

    subscriber.admin("ALTER SUBSCRIPTION sub DISABLE", database="app")
    console.finding("abandoned_slot", where=lambda finding: "is disabled" in finding["evidence"][-1])
    [holder] = console.get(f"{console.base}/horizon")["catalog_items"]
    assert (holder["sql"], "subscription sub on reports" in holder["fix"]) == (None, True)
    assert "sub on reports, which is disabled" in console.get(f"{console.base}/slots")["items"][0]["awaits"]["detail"]
    assert "sub on reports" in console.post("/clearances/preview", action="drop_slot", name="feed")["about"]

    subscriber.admin("ALTER SUBSCRIPTION sub SET (slot_name = NONE)", "DROP SUBSCRIPTION sub", database="app")
    until(lambda: console.get(f"{console.base}/horizon")["catalog_items"][0]["sql"])


def test_the_slot_of_a_standby_that_is_down_names_it(flavour, new_pg, new_console):
    primary = new_pg(flavour)
    primary.admin("SELECT pg_create_physical_replication_slot('spare', true)")
    standby = new_pg(flavour, launch=False).follow(primary)
    standby.admin("ALTER SYSTEM SET primary_slot_name = spare", "SELECT pg_reload_conf()")
    until(lambda: primary.value("SELECT active FROM pg_replication_slots"))
    console = new_console(primary).ready()
    standby_id = monitor(console, standby, "second")
    until(lambda: console.http.get(f"/servers/{standby_id}/slots").status_code == 200)
    standby.stop()
    write_wal(primary)
    finding = console.finding("abandoned_slot", where=lambda finding: "does not answer" in finding["evidence"][-1])
    assert (finding["title"], finding["clearances"]) == ("Replication slot spare is waiting for standby second", [])
