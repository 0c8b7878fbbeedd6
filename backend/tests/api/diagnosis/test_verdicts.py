import random
from datetime import UTC, datetime

import pytest

from tests.support.waiting import until


def test_tables_that_autovacuum_leaves_alone_say_why(pg, console, name):
    pg.sql(
        f"CREATE TABLE {name} (id int) PARTITION BY RANGE (id)",
        f"CREATE TABLE {name}a PARTITION OF {name} FOR VALUES FROM (0) TO (10) WITH (autovacuum_enabled = off)",
        f"CREATE TABLE {name}b PARTITION OF {name} DEFAULT WITH (autovacuum_vacuum_threshold = 500)",
        f"INSERT INTO {name} VALUES (11)",
        f"VACUUM ANALYZE {name}b",
    )
    console.verdict(name, "partitioned")
    console.verdict(f"{name}a", "disabled")
    console.verdict(f"{name}b", "under_threshold")
    pg.sql(*[f"UPDATE {name} SET id = id + 1"] * 20)
    console.table(f"{name}b", where=lambda table: table["dead_rows"])
    verdict = console.verdict(f"{name}b", "under_threshold")
    assert "20 dead rows, and autovacuum starts above 500" in verdict["detail"]
    assert datetime.fromisoformat(verdict["expected_at"]) > datetime.now(UTC)


def test_nothing_is_claimed_to_be_current_while_the_server_is_down(new_pg, new_console):
    pg = new_pg("stock")
    pg.dirty_table("t", indexes=0)
    console = new_console(pg).ready()
    verdict_path = f"tables/{console.table('t')['id']}/verdict"
    pg.slow_autovacuum("t")
    console.wait_for(verdict_path, lambda verdict: verdict["kind"] == "running")
    console.wait_for("overdue", lambda page: page["busy_slots"] and not page["outdated"])
    console.wait_for("wraparound", lambda page: not page["outdated"])
    console.wait_for("emergency", lambda page: not page["outdated"] and not page["incomplete"])
    pg.stop(crash=True)
    console.wait_for(verdict_path, lambda verdict: verdict["kind"] == "unknown")
    console.wait_for("overdue", lambda page: page["busy_slots"] is None and page["outdated"])
    console.wait_for("wraparound", lambda page: page["outdated"])
    console.wait_for("emergency", lambda page: page["outdated"] and page["incomplete"])


@pytest.mark.long
def test_a_due_table_lost_statistics_and_a_standby_have_their_verdicts(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum_naptime="1h")
    for table in ("due", "lost"):
        pg.sql(f"CREATE TABLE {table} AS SELECT generate_series(1, 20000) AS id")
    pg.sql("VACUUM ANALYZE due, lost", "DELETE FROM due WHERE id <= 5000")
    pg.admin("SELECT pg_stat_reset_single_table_counters('lost'::regclass)", database="app")
    console = new_console(pg).ready()
    assert "5,000 dead rows, over its threshold of 4,050" in console.verdict("due", "due")["detail"]
    console.wait_for("overdue", lambda page: "due" in [item["table"]["name"] for item in page["items"]])
    console.verdict("lost", "statistics_lost")
    finding = console.finding("stale_statistics", "lost")
    pg.sql(finding["sql"])
    console.verdict("lost", "under_threshold")

    standby = new_pg(flavour, launch=False)
    standby.run("pg_basebackup", "-d", pg.dsn(), "-D", str(standby.data), "-R", "-cfast", "--no-sync")
    standby.start()
    standby_console = new_console(standby, folder="standby").ready()
    standby_console.verdict("due", "standby")
    assert standby_console.wait_for("findings", lambda page: "standby" in page["incomplete"]["detail"])["items"] == []


@pytest.mark.long
def test_a_table_waits_while_a_throttled_autovacuum_has_the_only_worker(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum_max_workers=1)
    pg.dirty_table("slow", indexes=0, rows=1_200_000)
    pg.sql("CREATE TABLE starved AS SELECT generate_series(1, 1000) AS id")
    console = new_console(pg).ready()
    pg.slow_autovacuum("slow")
    pg.sql("DELETE FROM starved")
    console.verdict("starved", "waiting_for_slot")
    queue = console.wait_for("overdue", lambda page: "starved" in [item["table"]["name"] for item in page["items"]])
    assert (queue["busy_slots"], queue["slots"]) == (1, 1)
    assert "slow" not in [item["table"]["name"] for item in queue["items"]]
    assert console.finding("slots_saturated")["tables"][0]["table"]["name"] == "starved"


@pytest.mark.long
def test_the_tables_called_due_are_exactly_those_that_autovacuum_then_processes(flavour, new_pg, new_console):
    pg, rng = new_pg(flavour, autovacuum_naptime="1h"), random.Random(6)
    choices = {
        "autovacuum_vacuum_threshold": [0, 7, 40, 90],
        "autovacuum_vacuum_scale_factor": [0, 0.01, 0.13, 0.3],
        "autovacuum_vacuum_insert_threshold": [-1, 20, 75],
        "autovacuum_vacuum_insert_scale_factor": [0, 0.05, 0.4],
        "autovacuum_analyze_threshold": [30, 120, 100_000],
        "autovacuum_analyze_scale_factor": [0, 0.2, 0.9],
    } | ({"autovacuum_vacuum_max_threshold": [-1, 25, 60]} if pg.major >= 18 else {})
    names = [f"t{n}" for n in range(400)]
    statements = []
    for name in names:
        options = [f"{option} = {rng.choice(values)}" for option, values in choices.items() if rng.random() < 0.7]
        [extra] = rng.choices([[], ["autovacuum_enabled = off"], ["autovacuum_freeze_max_age = 100000"]], [18, 2, 1])
        options += extra
        rows = f"generate_series(1, {rng.randrange(200, 900)})"
        statements.append(f"CREATE TABLE {name} WITH ({', '.join(['fillfactor = 100', *options])}) AS SELECT {rows} id")
    pg.sql(*statements)
    # PostgreSQL 14 shows counters late.
    until(lambda: pg.value("SELECT pg_stat_get_tuples_inserted('t399'::regclass)"))
    pg.sql(*(f"VACUUM (ANALYZE, FREEZE {rng.random() < 0.5}) {name}" for name in names))
    pg.use_xids(100_100)
    console = new_console(pg).ready()

    def read_tables():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        return console.get(f"{console.base}/tables", database="app", system=False, limit=1000)["items"]

    statements = []
    for table in until(
        lambda: (tables := read_tables()) and all(t["analyzes"]["manual_count"] for t in tables) and tables
    ):
        kind = rng.choice(["vacuum", "insert", "analyze"])
        threshold = table["triggers"][kind]["threshold"]
        rows = min(max(int(50 if threshold is None else threshold) + rng.choice([-1, 0, 0, 1, 2]), 0), 190)
        delete = f"DELETE FROM {table['name']} WHERE id <= {rows}"
        statements.append(
            delete if kind == "vacuum" else f"INSERT INTO {table['name']} SELECT generate_series(1, {rows})"
        )
    pg.sql(*statements, "CREATE TABLE last AS SELECT 1 AS id")
    console.table("last", where=lambda table: table["triggers"]["insert"]["value"])
    due = {table["name"] for table in read_tables() if table["due"]}
    assert 100 < len(due) < 300

    def processed():
        query = "SELECT relname FROM pg_stat_user_tables WHERE autovacuum_count + autoanalyze_count > 0"
        return {name for (name,) in pg.sql(query)}

    pg.admin("ALTER SYSTEM SET autovacuum_naptime = 1", "SELECT pg_reload_conf()")
    until(lambda: processed() >= due)
    # A table that becomes due afterwards shows that autovacuum has been through the database once more.
    pg.sql("CREATE TABLE witness AS SELECT generate_series(1, 5000)")
    assert until(lambda: "witness" in (done := processed()) and done) == due | {"witness"}
