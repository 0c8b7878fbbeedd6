"""Which servers are related. All listen on sockets of their own, so their addresses say nothing."""

import pytest

from tests.support.console import problem
from tests.support.postgres import FLAVOURS
from tests.support.standbys import FEEDBACK, catch_up, monitor, standby_of
from tests.support.waiting import until


def wait_for_relations(console, expected):
    """`expected` has (server, the other's role, the other) for each relation, with a "?" after an uncertain role."""
    seen = []

    def matches():
        names = {server["id"]: server["name"] for server in console.get("/servers")["items"]}
        seen[:] = console.get("/topology")["items"]
        return {(names[r["server_id"]], r["role"] + ("" if r["certain"] else "?"), r["other"]["name"]) for r in seen}

    try:
        until(lambda: matches() == expected)
    finally:
        assert matches() == expected
    return seen


def both_ways(upstream, standby, role="primary", doubt=""):
    return {(standby, role + doubt, upstream), (upstream, f"standby{doubt}", standby)}


@pytest.mark.long
def test_standbys_are_related_through_a_cascade_a_promotion_and_an_outage(flavour, new_pg, new_console):
    primary = new_pg(flavour)
    slotted, plain = standby_of(new_pg, flavour, primary, slot="kept"), standby_of(new_pg, flavour, primary)
    cascaded = standby_of(new_pg, flavour, plain)
    console = new_console(primary).ready()
    top = console.server["name"]
    for name, pg in {"slotted": slotted, "plain": plain, "cascaded": cascaded}.items():
        monitor(console, pg, name)
    to_slotted = both_ways(top, "slotted")
    relations = wait_for_relations(
        console, to_slotted | both_ways(top, "plain") | both_ways("plain", "cascaded", "upstream_standby")
    )
    assert f"Standby slotted streams from {top} through replication slot kept." in [r["evidence"] for r in relations]

    plain.admin("SELECT pg_promote()")
    promoted = both_ways("plain", "cascaded") | {(top, "copy", "plain"), ("plain", "copy", top)}
    wait_for_relations(console, to_slotted | promoted)

    slotted.stop()
    promoted |= both_ways(top, "slotted", doubt="?")
    wait_for_relations(console, promoted)

    monitor(console, cascaded, "twice", database="app")
    twice = {("twice", "primary", "plain"), ("twice", "duplicate", "cascaded"), ("cascaded", "duplicate", "twice")}
    wait_for_relations(console, promoted | twice)
    assert "ERROR" not in primary.logged + cascaded.logged


@pytest.mark.long
@pytest.mark.parametrize("flavour", [flavour for flavour in FLAVOURS if flavour not in ("14", "15", "16")])
def test_a_standbys_copy_of_a_failover_slot_is_not_offered_for_dropping(flavour, new_pg, new_console):
    primary = new_pg(flavour, wal_level="logical", autovacuum="off", **FEEDBACK)
    standby = standby_of(new_pg, flavour, primary, slot="kept")
    primary.admin("SELECT pg_create_logical_replication_slot('feed', 'pgoutput', failover => true)")
    catch_up(standby, primary)
    standby.admin("SELECT pg_sync_replication_slots()")
    console = new_console(standby).ready()
    assert console.wait_for("slots", lambda page: page["items"])["items"][0]["health"] == "synced"
    [holder] = console.wait_for("horizon", lambda page: page["catalog_items"])["catalog_items"]
    assert (holder["clearances"], holder["sql"]) == ([], None)
    preview = console.http.post(f"{console.base}/clearances/preview", json={"action": "drop_slot", "name": "feed"})
    assert "copy of a failover slot" in problem(preview, 409)
