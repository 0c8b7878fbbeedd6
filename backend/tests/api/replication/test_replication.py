from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.postgres import FLAVOURS
from tests.support.standbys import monitor
from tests.support.subscriptions import CREATE_KEYED_TABLE, subscribe, write_wal
from tests.support.waiting import until

ODD_NAME = 'it\'s "odd" %s <b>'
QUOTED_ODD_NAME = '"it\'s ""odd"" %s <b>"'


def wait_for_subscription(console, where):
    return console.wait_for("subscriptions", lambda page: page["items"] and where(page["items"][0]))["items"][0]


@pytest.mark.long
def test_a_subscription_gets_its_lag_from_its_monitored_publisher(flavour, new_pg, new_console):
    publisher, subscriber = new_pg("stock", wal_level="logical"), new_pg(flavour)
    for pg in (publisher, subscriber):
        pg.sql(CREATE_KEYED_TABLE)
    subscribe(publisher, subscriber, name=QUOTED_ODD_NAME)
    console = new_console(subscriber).ready()
    subscription = wait_for_subscription(console, lambda sub: sub["table_count"] and len(sub["processes"]) == 1)
    assert (
        subscription["name"],
        subscription["database"],
        subscription["table_count"],
        subscription["unready_table_count"],
    ) == (ODD_NAME, "app", 1, 0)
    assert (subscription["publisher"], subscription["applied_lsn"], subscription["pool"]) == (None, None, None)
    assert "Add it to pgvac" in subscription["publisher_unknown"]["hint"]
    assert subscription["apply_errors"] == (0 if subscriber.major >= 15 else None)
    page = console.get(f"{console.base}/subscriptions")
    assert page["max_apply_workers"] == (0 if subscriber.patched else None)

    subscriber.admin(page["applied_unknown"]["hint"])
    publisher_id = monitor(console, publisher, "source")
    publisher.sql("INSERT INTO t VALUES (1)")
    subscription = wait_for_subscription(console, lambda sub: sub["publisher"] and sub["applied_lsn"])
    assert subscription["publisher"]["server_id"] == publisher_id
    assert subscriber.value(f"SELECT remote_lsn = '{subscription['applied_lsn']}' FROM pg_replication_origin_status")

    with subscriber.locked("t"):
        publisher.sql("INSERT INTO t VALUES (2)")
        write_wal(publisher)
        subscription = wait_for_subscription(console, lambda sub: sub["publisher"]["slot"]["lag"]["trend"] == "stalled")
        lag = subscription["publisher"]["slot"]["lag"]
        actual_bytes = publisher.value("SELECT pg_current_wal_lsn() - confirmed_flush_lsn FROM pg_replication_slots")
        assert lag["bytes"] == pytest.approx(float(actual_bytes), rel=0.05)
        assert (lag["catch_up_seconds"], lag["read_bytes_per_second"]) == (None, 0)
        assert (subscription["health"], subscription["publisher"]["slot"]["health"]) == ("stalled", "stalled")
        [leader] = subscription["processes"]
        assert (leader["role"], leader["state"]) == ("leader", "lock wait")
        assert leader["slices"][-1]["shares"] == {"lock wait": 1}

        def stalled():
            findings = console.get(f"/servers/{publisher_id}/findings")["items"]
            return [finding for finding in findings if "confirming nothing" in str(finding["evidence"])]

        [finding] = until(stalled)
        assert finding["rule"] == "lagging_slot"
        assert "holds back vacuum of the catalogs" in finding["consequence"]
    wait_for_subscription(console, lambda sub: sub["publisher"]["slot"]["lag"]["trend"] == "caught_up")

    # A publisher that is monitored twice is still one candidate.
    twin_id = monitor(console, publisher, "twin", database="app")
    until(lambda: twin_id in [relation["server_id"] for relation in console.get("/topology")["items"]])
    assert wait_for_subscription(console, lambda sub: sub["publisher"])["publisher"]["server_name"] == "source"
    relations = console.get("/topology")["items"]
    [upstream] = (relation for relation in relations if relation["role"] == "publisher")
    assert (upstream["other"]["id"], upstream["certain"]) == (publisher_id, True)


@pytest.mark.long
def test_an_abandoned_slot_is_found_and_then_lost(flavour, new_pg, new_console):
    pg = new_pg(flavour, wal_level="logical", max_slot_wal_keep_size="64MB")
    pg.admin("SELECT pg_create_logical_replication_slot('left_over', 'pgoutput')", database="app")
    pg.admin("SELECT pg_create_physical_replication_slot('never_used')")
    console = new_console(pg).ready()
    write_wal(pg)
    finding = console.finding("abandoned_slot")
    assert (finding["title"], finding["severity"]) == ("Nothing reads replication slot left_over", "warning")
    left, never = console.get(f"{console.base}/slots")["items"]
    assert (left["kind"], left["database"], left["pid"], left["xmin_age"]) == ("logical", "app", None, None)
    assert left["catalog_xmin_age"] >= 1
    assert left["retained_bytes"] >= left["lag"]["bytes"] >= 20 << 20
    assert (never["kind"], never["lag"], never["retained_bytes"]) == ("physical", None, None)

    write_wal(pg, 100)
    pg.admin("CHECKPOINT")
    finding = console.finding("abandoned_slot", where=lambda finding: "invalidated" in finding["title"])
    lost, _ = console.get(f"{console.base}/slots")["items"]
    assert (lost["invalidated"], lost["lag"], lost["catalog_xmin_age"]) == ("wal_removed", None, None)
    pg.admin(finding["sql"])
    console.wait_for(
        "findings", lambda page: not [finding for finding in page["items"] if finding["rule"] == "abandoned_slot"]
    )


@pytest.mark.long
@pytest.mark.parametrize("flavour", [flavour for flavour in FLAVOURS if flavour not in ("14", "15")])
def test_a_slot_that_conflicts_with_recovery_is_told_from_one_that_lost_its_wal(flavour, new_pg, new_console):
    primary = new_pg(flavour, wal_level="logical")
    standby = new_pg(flavour, launch=False).follow(primary)
    with ThreadPoolExecutor() as threads:
        create = "SELECT pg_create_logical_replication_slot('decoder', 'pgoutput')"
        created = threads.submit(standby.admin, create, database="app")
        until(lambda: primary.admin("SELECT pg_log_standby_snapshot()") and created.done())
    primary.sql("CREATE TABLE t ()", "DROP TABLE t")
    primary.outlive_snapshots()
    primary.admin("VACUUM pg_class", "CREATE TABLE flushes_the_wal ()", database="app")
    page = (
        new_console(standby).ready().wait_for("slots", lambda page: any(slot["invalidated"] for slot in page["items"]))
    )
    assert page["items"][0]["invalidated"] == ("conflict" if primary.major == 16 else "rows_removed")


@pytest.mark.parametrize("home", ["postgres", pytest.param("app", marks=pytest.mark.long)])
def test_the_pool_is_sized_through_an_audited_change_and_shows_its_workers(home, new_pg, new_console):
    publisher = new_pg("stock", wal_level="logical")
    subscriber = new_pg("patched", extension=False, **{"pgvac.min_parallel_apply_time": 0})
    for pg in (publisher, subscriber):
        pg.sql(CREATE_KEYED_TABLE, "CREATE TABLE stamped (id int)")
    subscriber.sql("ALTER TABLE stamped ADD at timestamptz DEFAULT now()")
    subscriber.admin("ALTER ROLE owner SUPERUSER")
    subscribe(publisher, subscriber)
    console = new_console(subscriber).ready()
    console.wait_for("subscriptions", lambda page: page["pools_unknown"])
    subscriber.admin("CREATE EXTENSION pgvac", database=home)
    console.table("t")

    body = {"set": {"pgvac.max_apply_workers": 3}}
    [too_many] = console.post("/settings/preview", **body)["notes"]
    assert "At most 2 of the 3 apply workers" in too_many
    console.http.patch(f"{console.base}/settings", json=body).raise_for_status()
    assert console.changes()[0]["after"] == {"pgvac.max_apply_workers": "3"}
    wait_for_subscription(console, lambda sub: sub["pool"] and sub["pool"]["workers"] == 2)

    publisher.sql("INSERT INTO t VALUES (1), (2)", "INSERT INTO stamped VALUES (1)")
    until(lambda: subscriber.value("SELECT count(*) FROM stamped"))
    with subscriber.connect() as holder, holder.transaction():
        holder.execute("SELECT FROM t WHERE id = 1 FOR UPDATE")
        publisher.sql("UPDATE t SET v = 'a' WHERE id = 1", "UPDATE t SET v = 'b' WHERE id = 2")

        def waiting(process):
            return process["slices"] and process["slices"][-1]["shares"] == {"commit wait": 1}

        subscription = wait_for_subscription(console, lambda sub: any(map(waiting, sub["processes"])))
    first, second = sorted(subscription["processes"][1:], key=waiting)
    assert (first["role"], first["state"], first["table"]["name"]) == ("pool", "lock wait", "t")
    assert (second["waiting_for_pid"], second["transaction"]["changes_done"]) == (first["pid"], 1)
    assert subscription["pool"]["queued_transactions"] == 2
    [fallback] = subscription["fallbacks"]
    assert (fallback["reason"], fallback["table"]["name"], fallback["transactions"]) == ("default", "stamped", 1)
    assert "now()" in fallback["explanation"]["detail"]
