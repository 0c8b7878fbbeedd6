import pytest

from tests.support.console import problem
from tests.support.waiting import until

# Unlike SLOW, this skips all-visible pages, so it soon reaches the index phase and its workers.
THROTTLED = {"cost_delay_ms": 50, "cost_limit": 1}


def manual_vacuums(pg, name):
    return pg.value(f"SELECT pg_stat_get_vacuum_count('{name}'::regclass)")


def worker_counts(job):
    counts = job["steps"][0]["workers"]
    return counts["asked"], counts["planned"], counts["launched"], (counts["shortfall"] or {}).get("detail")


def test_a_parallel_job_keeps_its_output_and_counts_its_workers(pg, console, name):
    pg.dirty_table(name)
    table = console.table(name)
    options = {"parallel": 2, "cost_delay_ms": 0.5, "cost_limit": 200, "maintenance_work_mem_kb": 8192}
    preview = console.submit(table, path="/jobs/preview", **options).json()
    job = console.run_job(table, **options)
    assert (job["state"], job["reason"]) == ("succeeded", None)
    assert (
        job["steps"][0]["sql"]
        == preview["sql"]
        == (
            "SET vacuum_cost_delay = '0.5ms';\nSET vacuum_cost_limit = 200;\nSET maintenance_work_mem = '8MB';\n"
            + ("SET pgvac.parallel_heap = on;\n" if pg.patched else "")
            + "SET lock_timeout = '30000ms';\n"
            f'VACUUM (PARALLEL 2, VERBOSE, SKIP_LOCKED) "public"."{name}";'
        )
    )
    assert worker_counts(job) == (2, 2, 2, None)
    assert "launched 2 parallel vacuum workers" in console.job_output(job["id"])
    until(lambda: manual_vacuums(pg, name) == 2)


def test_rows_that_a_snapshot_keeps_are_counted(pg, console, name):
    pg.dirty_table(name, indexes=1, rows=1000)
    table = console.table(name)
    with pg.connect() as conn:
        conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        pg.sql(f"DELETE FROM {name} WHERE id > 970")
        assert console.run_job(table)["steps"][0]["rows_not_removable"] == 30
    assert console.run_job(table, full=True, confirm="VACUUM FULL")["steps"][0]["rows_not_removable"] == 0


def test_a_running_job_shows_live_and_can_be_cancelled(pg, console, name):
    pg.dirty_table(name)
    pg.sql(f"CREATE TABLE {name}_next ()")
    job_id = console.start_job(console.table(name), console.table(f"{name}_next"), parallel=2, **THROTTLED)
    assert console.vacuum(until(lambda: pg.vacuum_pid(name)), lambda run: run["workers"])["job_id"] == job_id
    until(lambda: "launched 2" in console.job_output(job_id))
    assert console.http.post(f"/jobs/{job_id}/cancel").status_code == 202
    job = console.job(job_id)
    assert [job["state"], *(step["state"] for step in job["steps"])] == ["cancelled"] * 3
    assert job["reason"]["detail"] == "Cancelled by PGVAC_ADMIN_TOKEN."
    assert (pg.vacuum_pid(name), manual_vacuums(pg, f"{name}_next")) == (None, 0)
    assert "Cancel the VACUUM of 2 tables" in [row["summary"] for row in console.audit() if row["job_id"] == job_id]


def test_a_statement_cancelled_on_the_server_cancels_the_job(pg, console, name):
    pg.dirty_table(name)
    job_id = console.start_job(console.table(name), **THROTTLED)
    pg.admin(f"SELECT pg_cancel_backend({until(lambda: pg.vacuum_pid(name))})")
    assert console.job(job_id)["state"] == "cancelled"


def test_a_job_says_why_it_got_fewer_workers_than_it_asked_for(pg, console, name):
    pg.dirty_table(name)
    table = console.table(name)
    [note] = console.submit(table, path="/jobs/preview", parallel=3).json()["notes"]
    assert note.endswith("at most 2 of the 3 workers asked for: max_parallel_maintenance_workers is 2.")
    pg.sql("ALTER ROLE owner SET max_parallel_workers = 1")
    try:
        starved = worker_counts(console.run_job(table, parallel=3, max_parallel_maintenance_workers=3))
    finally:
        pg.sql("ALTER ROLE owner RESET max_parallel_workers")
    assert starved == (3, 3, 1, "Only 1 of the 3 planned could start: the server had no free background worker.")


def test_the_api_lists_the_options_that_each_kind_takes_on_this_server(pg, console):
    kinds = console.get(f"{console.base}/job-kinds")["items"]
    options = {kind["kind"]: {option["name"]: option for option in kind["options"]} for kind in kinds}
    assert ("parallel_heap" in options["vacuum"], "only" in options["analyze"]) == (pg.patched, pg.major >= 18)
    assert ("cost_limit" in options["analyze"], "cost_limit" in options["reindex"]) == (True, False)
    limit, delay = options["vacuum"]["cost_limit"], options["vacuum"]["cost_delay_ms"]
    assert (limit["minimum"], limit["maximum"], limit["integer"], delay["integer"]) == (1, 10_000, True, False)


def test_a_table_that_the_role_may_not_vacuum_is_skipped_and_the_rest_goes_on(pg, console, name):
    pg.sql(f"CREATE TABLE {name} ()")
    shared = console.table("pg_authid", schema="pg_catalog")
    assert "may not vacuum" in console.submit(shared, path="/jobs/preview").json()["notes"][0]
    job = console.run_job(shared, console.table(name))
    assert [job["state"], *(step["state"] for step in job["steps"])] == ["skipped", "skipped", "succeeded"]
    assert "action role" in job["reason"]["hint"]


def test_another_sessions_temporary_table_is_reported_as_skipped(pg, console, name):
    with pg.connect() as conn:
        conn.execute(f"CREATE TEMP TABLE {name} (n int)")
        schema = conn.execute("SELECT pg_my_temp_schema()::regnamespace::text").fetchone()[0]
        pg.admin(f"GRANT USAGE ON SCHEMA {schema} TO owner", database="app")
        job = console.run_job(console.table(name, schema=schema))
    assert (job["state"], job["reason"]["detail"]) == ("skipped", "The server found nothing to work on.")


@pytest.mark.parametrize("mode", ["SHARE UPDATE EXCLUSIVE", "ACCESS EXCLUSIVE"])
def test_a_locked_table_is_waited_for_or_skipped(pg, console, name, mode):
    pg.sql(f"CREATE TABLE {name} (n int)")
    table = console.table(name)
    with pg.locked(name, mode):
        skipped = console.run_job(table, skip_locked=True)
        job_id = console.start_job(table)
        console.job(job_id, lambda job: job["reason"] and "Waiting" in job["reason"]["detail"])
    assert (skipped["state"], "lock not available" in skipped["reason"]["detail"]) == ("skipped", True)
    assert console.job(job_id)["state"] == "succeeded"


def test_a_skipped_partition_is_no_success(pg, console, name):
    pg.sql(
        f"CREATE TABLE {name} (n int) PARTITION BY LIST (n)",
        *(f"CREATE TABLE {name}_{n} PARTITION OF {name} FOR VALUES IN ({n})" for n in (0, 1)),
    )
    with pg.locked(f"{name}_1"):
        job = console.run_job(console.table(name), skip_locked=True)
    assert job["state"] == "skipped"
    assert job["reason"]["detail"] == f"The server skipped what was locked or dropped: public.{name}_1."
    assert console.run_job(console.table(name), analyze=True)["state"] == "succeeded"
    assert console.run_job(console.table(name), full=True, confirm="VACUUM FULL")["state"] == "succeeded"


def test_a_skipped_toast_relation_is_no_success(pg, console, name):
    pg.sql(
        f"CREATE TABLE {name} (body text) WITH (autovacuum_enabled = false)",
        f"ALTER TABLE {name} ALTER body SET STORAGE EXTERNAL",
        f"INSERT INTO {name} SELECT repeat('x', 100000) FROM generate_series(1, 50)",
    )
    table = console.table(name)
    toast = pg.value(f"SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = '{name}'")
    with pg.running(f"VACUUM {toast}", user="postgres") as pid:
        console.vacuum(pid)
        job = console.run_job(table)
        assert console.run_job(table, process_toast=False)["state"] == "succeeded"
    assert (job["state"], f"the TOAST relation of public.{name}" in job["reason"]["detail"]) == ("skipped", True)


def test_full_does_not_hold_the_table_while_autovacuum_has_its_toast(pg, console, name):
    slow = "toast.autovacuum_vacuum_cost_delay = 100, toast.autovacuum_vacuum_cost_limit = 1"
    pg.sql(
        f"CREATE TABLE {name} (body text) WITH (autovacuum_enabled = false, {slow})",
        f"ALTER TABLE {name} ALTER body SET STORAGE EXTERNAL",
        f"INSERT INTO {name} SELECT repeat('x', 100000) FROM generate_series(1, 100)",
    )
    toast = pg.value(f"SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = '{name}'")
    pid = until(lambda: pg.vacuum_pid(toast))
    job = console.run_job(console.table(name), full=True, confirm="VACUUM FULL", lock_wait_seconds=2)
    assert (job["state"], pg.vacuum_pid(toast)) == ("skipped", pid)


def test_analyze_does_not_wait_for_ever_on_a_locked_partition(pg, console, name):
    pg.sql(f"CREATE TABLE {name} (n int) PARTITION BY LIST (n)", f"CREATE TABLE {name}_all PARTITION OF {name} DEFAULT")
    with pg.locked(f"{name}_all"):
        assert console.run_job(console.table(name), analyze=True, lock_wait_seconds=1)["state"] == "skipped"


def test_a_job_cancels_autovacuum_only_on_request(pg, console, name):
    pg.dirty_table(name)
    table, pid = console.table(name), pg.slow_autovacuum(name)
    console.vacuum(pid)
    assert console.submit(table, path="/jobs/preview").json()["autovacuums"][0]["pid"] == pid
    assert console.run_job(table, lock_wait_seconds=2)["state"] == "skipped"
    assert pg.vacuum_pid(name) == pid
    assert console.run_job(table, cancel_autovacuum=True)["state"] == "succeeded"


def test_a_table_dropped_while_the_job_waits_is_skipped(pg, console, name):
    pg.sql(f"CREATE TABLE {name} (n int)")
    table = console.table(name)
    with pg.connect() as conn, conn.transaction():
        conn.execute(f"DROP TABLE {name}")
        job_id = console.start_job(table)
        console.job(job_id, lambda job: job["reason"])
    assert console.job(job_id)["state"] == "skipped"


def test_full_needs_the_typed_confirmation(pg, console, name):
    pg.dirty_table(name, rows=1000)
    table, file = console.table(name), f"SELECT pg_relation_filenode('{name}')"
    before = pg.value(file)
    assert "blocks every read" in problem(console.submit(table, full=True), 422)
    assert pg.value(file) == before
    assert console.run_job(table, full=True, confirm="VACUUM FULL")["state"] == "succeeded"
    assert pg.value(file) != before


@pytest.mark.parametrize(
    ("options", "since", "clause"),
    [
        (
            {"freeze": True, "analyze": True, "disable_page_skipping": True},
            14,
            "FREEZE, ANALYZE, DISABLE_PAGE_SKIPPING",
        ),
        ({"index_cleanup": False, "truncate": False}, 14, "INDEX_CLEANUP OFF, TRUNCATE false"),
        ({"index_cleanup": "auto", "process_toast": False}, 14, "INDEX_CLEANUP AUTO, PROCESS_TOAST false"),
        ({"process_main": False}, 16, "PROCESS_MAIN false"),
        ({"buffer_usage_limit_kb": 0, "skip_database_stats": True}, 16, "SKIP_DATABASE_STATS, BUFFER_USAGE_LIMIT 0"),
        ({"only_database_stats": True}, 16, "ONLY_DATABASE_STATS);"),
        ({"only": True}, 18, ") ONLY "),
    ],
)
def test_the_server_accepts_every_option_that_it_has(pg, console, name, options, since, clause):
    pg.sql(f"CREATE TABLE {name} (body text)")
    table = console.table(name)
    if pg.major < since:
        assert f"needs PostgreSQL {since}" in problem(console.submit(table, **options), 422)
    else:
        job = console.run_job(table, **options)
        assert (job["state"], clause in job["steps"][0]["sql"]) == ("succeeded", True)


def test_a_role_that_may_only_connect_can_update_the_databases_xid_age(new_pg, new_console):
    pg = new_pg("stock", autovacuum="off")
    pg.sql("CREATE TABLE t ()")
    pg.admin("CREATE ROLE guest LOGIN", "REVOKE ALL ON DATABASE app FROM PUBLIC")
    pg.admin("GRANT CONNECT ON DATABASE app TO guest, watcher")
    pg.admin("REVOKE ALL ON SCHEMA public FROM PUBLIC", "VACUUM (FREEZE, SKIP_DATABASE_STATS)", database="app")
    age = "SELECT age(datfrozenxid) FROM pg_database WHERE datname = 'app'"
    assert pg.value(age) > 0

    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(user="guest"), "--allow-actions").ready()
    table = console.table("t")
    plan = console.submit(table, path="/jobs/preview", only_database_stats=True).json()
    assert (plan["privilege"], plan["obstacle"], plan["notes"]) == ("CONNECT on the database", None, [])
    assert console.run_job(table)["state"] == "skipped"
    assert console.run_job(table, only_database_stats=True)["state"] == "succeeded"
    assert pg.value(age) == 0


@pytest.mark.parametrize(
    "options", [{"parallel": -1}, {"cost_limit": 0}, {"cost_delay_ms": 101}, {"sql": "DROP TABLE t"}]
)
def test_bad_options_are_named(console, options):
    assert next(iter(options)) in problem(console.submit({"id": "1-1"}, **options), 422)


def test_a_full_dev_shm_is_explained(pg, console, name):
    # Shrinking /dev/shm needs a container, so an index expression raises the server's error.
    pg.sql(
        f"CREATE TABLE {name} AS SELECT 1 AS n",
        f"CREATE FUNCTION {name}(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END'",
        f"CREATE INDEX ON {name} ({name}(n))",
        f"CREATE OR REPLACE FUNCTION {name}(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS"
        " $$ BEGIN RAISE 'could not resize shared memory segment' USING ERRCODE = '53100'; END $$",
    )
    job = console.run_job(console.table(name), analyze=True)
    assert (job["state"], "shm_size" in job["reason"]["hint"]) == ("failed", True)
    assert "could not resize" in console.job_output(job["id"])
