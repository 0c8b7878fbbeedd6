import contextlib
import re

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def removable_cutoff(pg):
    messages = []
    with pg.connect() as conn:
        conn.add_notice_handler(lambda notice: messages.append(f"{notice.message_primary} {notice.message_detail}"))
        conn.execute("VACUUM VERBOSE t")
    return int(re.search(r"(?:removable cutoff|oldest xmin): (\d+)", " ".join(messages))[1])


def expect_holders(pg, console, *expected):
    """Waits for exactly these holders, and checks pgvac's xmin horizon against the one that VACUUM reports."""
    pg.use_xids(3)
    now = pg.value("SELECT clock_timestamp()")

    def is_expected(page):
        holders = [(item["kind"], item["name"] or item["pid"]) for item in page["items"]]
        return page["observed_at"] > f"{now:%Y-%m-%dT%H:%M:%S.%f}" and holders == list(expected)

    page = console.wait_for("horizon", is_expected, database="app")
    assert int(page["cutoff"]) % 2**32 == removable_cutoff(pg)
    return page


@contextlib.contextmanager
def in_transaction(pg, statement, database="app"):
    with contextlib.closing(pg.connect(database, "postgres")) as conn:
        conn.execute(statement)
        yield conn.info.backend_pid


def server_without_autovacuum(new_pg, flavour, **settings):
    pg = new_pg(flavour, autovacuum="off", timezone="UTC", **settings)
    pg.sql("CREATE TABLE t AS SELECT 1 AS id")
    return pg


def test_sessions_and_prepared_transactions_give_the_cutoff_that_vacuum_reports(flavour, new_pg, new_console):
    pg = server_without_autovacuum(new_pg, flavour, max_prepared_transactions=2)
    pg.jump_to_xid(3 * 2**20, epoch=1)
    pg.dirty_table("busy", indexes=2)
    console = new_console(pg).ready()
    with contextlib.ExitStack() as stack:
        # None of these holds app back: a snapshot elsewhere, an idle transaction, and a running and a waiting vacuum.
        stack.enter_context(in_transaction(pg, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "postgres"))
        stack.enter_context(in_transaction(pg, "BEGIN"))
        stack.enter_context(pg.running("VACUUM (DISABLE_PAGE_SKIPPING) busy", delay_ms=100))
        until(lambda: pg.vacuum_pid("busy"))
        stack.enter_context(pg.sending("VACUUM busy"))
        assert int(expect_holders(pg, console)["cutoff"]) > 2**32

        with in_transaction(pg, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'é' AS report") as reader:
            pg.use_xids(100)
            writer = stack.enter_context(in_transaction(pg, "BEGIN; INSERT INTO t VALUES (2)"))
            pg.use_xids(10)
            pg.sql("BEGIN", "INSERT INTO t VALUES (3)", "PREPARE TRANSACTION 'it''s \\ due'")
            prepared = ("prepared_transaction", "it's \\ due")
            first, second, third = expect_holders(pg, console, ("session", reader), ("session", writer), prepared)[
                "items"
            ]
            assert (first["via"], first["state"], second["via"]) == ("snapshot", "idle in transaction", "xid")
            assert "'é' AS report" in first["query"]
            assert [item["release"]["xids"] for item in (first, second, third)] == [100, 0, 0]
            console.wait_for(
                "horizon/history", lambda page: reader in [past["holder"]["pid"] for past in page["items"]]
            )
            assert console.get(f"{console.base}/horizon", database="app")["items"][0]["lasting"]
            assert pg.admin(first["sql"]) == [(True,)]
        pg.admin(third["sql"].split("\n")[-1].removeprefix("-- "), database="app")
        expect_holders(pg, console, ("session", writer))
    history = console.get(f"{console.base}/horizon/history", database="app")["items"]
    assert reader in [past["holder"]["pid"] for past in history]
    assert {past["holder"]["database"] for past in history} == {"app"}
    assert console.get(f"{console.base}/horizon/history", until="2001-01-01T00:00:00Z")["total"] == 0
    assert "no database" in problem(console.http.get(f"{console.base}/horizon?database=none"), 404)


@pytest.mark.long
def test_a_writer_with_an_older_snapshot_is_blamed_for_the_rows_that_stay_in_another_database(
    flavour, new_pg, new_console
):
    pg = new_pg(flavour)
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 30000) AS id")
    console = new_console(pg).ready()
    with contextlib.closing(pg.connect("postgres", "postgres")) as writer:
        writer.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        pg.use_xids(5)
        writer.execute("SELECT pg_current_xact_id()")
        pid = writer.info.backend_pid
        console.wait_for("horizon/history", lambda page: pid in [past["holder"]["pid"] for past in page["items"]])
        with contextlib.closing(pg.connect()) as first, contextlib.closing(pg.connect()) as second:
            snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"

            def blamed():
                # The readers are short and overlap. A reader that lasted would rightly be blamed itself.
                for reader in (first, second):
                    reader.execute(f"COMMIT; {snapshot}")
                console.table("t")
                return next((finding for finding in console.findings() if f"Pid {pid} " in finding["title"]), None)

            first.execute(snapshot)
            pg.sql("DELETE FROM t WHERE id <= 20000")
            assert "public.t in database app still has 20,000 dead rows" in until(blamed)["evidence"][1]


@pytest.mark.long
def test_a_logical_slot_is_named_for_the_catalog_that_it_keeps_dirty(flavour, new_pg, new_console):
    pg = new_pg(flavour, wal_level="logical")
    console = new_console(pg).ready()
    pg.admin("SELECT pg_create_logical_replication_slot('decoder', 'pgoutput')", database="app")
    pg.sql("DO $$ BEGIN FOR n IN 1..300 LOOP CREATE TABLE t (); DROP TABLE t; END LOOP; END $$")
    assert "replication slot decoder" in console.verdict("pg_class", "horizon_held", schema="pg_catalog")["detail"]


@pytest.mark.long
def test_no_headline_gives_comfort_beside_a_slot_whose_catalog_xmin_is_very_old(flavour, new_pg, new_console):
    pg = new_pg(flavour, wal_level="logical", autovacuum="off")
    pg.admin("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
    pg.jump_to_xid(2_140_000_000)
    console = new_console(pg).ready()
    assert "slot forgotten" in console.finding("held_horizon")["title"]
    headline = console.get(f"{console.base}/horizon", database="app")["headline"]
    assert headline["summary"].startswith("Replication slot forgotten has held back vacuum of the system catalogs")
    assert re.fullmatch(r"catalogs held back 2,139,999,\d+ XIDs", headline["brief"])
    assert (headline["clear"], headline["catalogs_first"]) == (False, True)
    # The metric is left out while the console's latest sample is not current.
    pattern = re.compile(r"^pgvac_horizon_held_xid_age\S* (.*)", re.M)
    [held_age] = until(lambda: pattern.findall(console.http.get(f"{console.url}/metrics").text))
    assert float(held_age) > 2e9


@pytest.mark.long
def test_slots_and_standby_feedback_give_the_cutoff_that_vacuum_reports(flavour, new_pg, new_console):
    pg = server_without_autovacuum(
        new_pg, flavour, wal_level="logical", hot_standby_feedback="on", wal_receiver_status_interval=1
    )
    console = new_console(pg).ready()
    pg.admin("SELECT pg_create_logical_replication_slot('decoder', 'pgoutput')", database="app")
    [catalogs] = expect_holders(pg, console)["catalog_items"]
    assert (catalogs["kind"], catalogs["name"], catalogs["via"]) == ("replication_slot", "decoder", "catalog_xmin")

    for name, slot in (("walreceiver", []), ("kept", ["--create-slot", "--slot=kept"])):
        standby = new_pg(flavour, launch=False)
        standby.run("pg_basebackup", "-d", pg.dsn(), "-D", str(standby.data), "-R", "-cfast", "--no-sync", *slot)
        standby.start()
        with in_transaction(standby, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"):
            expect_holders(pg, console, ("replication_slot" if slot else "standby_feedback", name))
            standby.stop(crash=True)
    abandoned = console.wait_for("horizon", lambda page: page["items"][0]["state"] == "inactive", database="app")
    pg.admin(abandoned["items"][0]["sql"])
    expect_holders(pg, console)
    if pg.major < 16:
        pg.admin("ALTER SYSTEM SET vacuum_defer_cleanup_age = 20", "SELECT pg_reload_conf()")
        expect_holders(pg, console, ("setting", "vacuum_defer_cleanup_age"))
