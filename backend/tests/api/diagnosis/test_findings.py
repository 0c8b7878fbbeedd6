import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem
from tests.support.slow_disk import launch_on_slow_disk, slow_to_reach
from tests.support.waiting import until

ODD_NAME = '"it\'s ""odd"" %s"'


def wait_until_gone(console, finding):
    def gone():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        return finding["id"] not in [other["id"] for other in console.findings()]

    until(gone)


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
def test_disabled_autovacuum_an_unanalyzed_parent_and_an_unused_index_are_fixed_by_the_offered_sql(
    flavour, new_pg, new_console
):
    pg = new_pg(flavour)
    pg.sql(
        "CREATE TABLE off WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 20000) AS id",
        "CREATE TABLE parent (id int) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF parent DEFAULT",
        "INSERT INTO parent SELECT generate_series(1, 20000)",
        "CREATE TABLE indexed AS SELECT n AS id, repeat(md5(n::text), 3) AS body FROM generate_series(1, 90000) n",
        "CREATE INDEX unused ON indexed USING btree (body) WITH (fillfactor = 10)",
        "CREATE UNIQUE INDEX enforcing ON indexed (body)",
        *(
            step
            for n in range(4)
            for step in (f"DELETE FROM indexed WHERE id % 20 = {n}", "VACUUM (INDEX_CLEANUP) indexed")
        ),
    )
    console = new_console(pg).ready()
    for rule, table in (("autovacuum_off", "off"), ("stale_statistics", "parent"), ("unused_index", "indexed")):
        finding = console.finding(rule, table)
        assert "enforcing" not in str(console.findings())
        pg.sql(finding["sql"])
        wait_until_gone(console, finding)
    pg.admin("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
    finding = console.finding("autovacuum_off", where=lambda finding: finding["severity"] == "critical")
    pg.admin(*finding["sql"].split("\n"))
    wait_until_gone(console, finding)


@pytest.mark.long
def test_repeated_index_passes_are_found_and_fixed_by_more_memory(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    memory = "64 kB" if pg.major >= 17 else "1.0 MB"
    pg.admin(f"ALTER SYSTEM SET autovacuum_work_mem = '{memory}'", "SELECT pg_reload_conf()")
    pg.sql(
        "CREATE UNLOGGED TABLE t WITH (autovacuum_enabled = false, fillfactor = 10)"
        " AS SELECT generate_series(1, 900000) AS id",
        "CREATE INDEX ON t (id)",
        "ALTER TABLE t SET (autovacuum_vacuum_cost_limit = 2000)",
        "DELETE FROM t WHERE id % 2 = 0",
    )
    console = new_console(pg).ready()
    pg.sql("ALTER TABLE t RESET (autovacuum_enabled)")
    finding = console.finding("repeated_passes", "t")
    assert f"did not fit in {memory}" in finding["evidence"][0]
    assert "autovacuum_work_mem" in finding["sql"]
    until(lambda: pg.value("SELECT pg_stat_get_autovacuum_count('t'::regclass)"), timeout=120)
    ended = console.runs(1, search="public.t")["items"][0]
    finding = console.finding(
        "repeated_passes", "t", lambda finding: f" {ended['counters']['index_passes']} times" in finding["title"]
    )
    pg.admin(*finding["sql"].split("\n"))
    wait_until_gone(console, finding)


@pytest.mark.long
def test_a_serial_autovacuum_that_waits_on_its_indexes_would_gain_from_workers(flavour, new_pg, new_console):
    pg = new_pg(flavour, launch=False)
    unbatched_reads = {"io_method": "sync", "io_combine_limit": 1} if pg.major >= 18 else {}
    launch_on_slow_disk(pg, shared_buffers="2MB", autovacuum_vacuum_cost_delay=0, **unbatched_reads)
    tablespace = pg.folder / "indexes"
    tablespace.mkdir()
    shutil.chown(tablespace, pg.folder.owner())
    pg.admin(f"CREATE TABLESPACE slow OWNER owner LOCATION '{tablespace}'")
    pg.dirty_table("t", indexes=0, rows=30_000)
    pg.sql(*(f"CREATE INDEX ON t ({column}) TABLESPACE slow" for column in ("id", "a", "b", "c")))
    console = new_console(pg).ready()
    with slow_to_reach(pg, tablespace):
        pg.sql("ALTER TABLE t SET (autovacuum_enabled = true, autovacuum_vacuum_scale_factor = 0)")
        finding = console.finding("parallel_workers", "t")
    assert ("autovacuum_max_parallel_workers = '3'" if pg.patched else "VACUUM (PARALLEL 3") in finding["sql"]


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
