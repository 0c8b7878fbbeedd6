import contextlib
import itertools
import signal

import pytest

from tests.support.console import problem
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.waiting import until

# With the default statistics target, a column of distinct values gets a histogram of 100 buckets.
FULL = 100
OFF = "WITH (autovacuum_enabled = false)"
_numbers = itertools.count()


class Database:
    """A database of its own on a server, with the requests for its ANALYZE in stages."""

    def __init__(self, pg, console):
        self.pg, self.console, self.name = pg, console, f"stages{next(_numbers)}"
        pg.admin(f"CREATE DATABASE {self.name} OWNER owner")
        console.ready(self.name)

    def sql(self, *statements, **options):
        return self.pg.sql(*statements, database=self.name, **options)

    def create(self, *tables, rows=20_000):
        self.sql(*(f"CREATE TABLE {table} {OFF} AS SELECT generate_series(1, {rows}) n" for table in tables))

    def buckets(self):
        query = "SELECT tablename, array_length(histogram_bounds, 1) - 1 FROM pg_stats WHERE schemaname = 'public'"
        return dict(self.sql(query, user="postgres"))

    def analyze_counts(self):
        return dict(self.sql("SELECT relname, analyze_count FROM pg_stat_user_tables"))

    def preview(self, **options):
        return self.console.post("/jobs/preview", kind="analyze_in_stages", database=self.name, options=options)

    def start(self, **options):
        body = {"kind": "analyze_in_stages", "database": self.name, "options": options}
        return self.console.post("/jobs", 202, **body, seen=self.preview(**options)["seen"])["id"]

    def run(self, **options):
        return self.console.job(self.start(**options))

    @contextlib.contextmanager
    def locked(self, table):
        with self.pg.connect(self.name) as conn, conn.transaction():
            conn.execute(f"LOCK {table} IN SHARE MODE")
            yield

    def coarse_finding(self):
        return self.console.finding(
            "stale_statistics", where=lambda f: f["database"] == self.name and "coarse" in f["title"]
        )


@pytest.fixture
def db(pg, console):
    database = Database(pg, console)
    yield database
    pg.admin(f"DROP DATABASE {database.name} WITH (FORCE)")
    until(lambda: database.name not in [each["name"] for each in console.server["databases"]])


def test_only_tables_without_statistics_go_through_the_coarse_stages(pg, console, db):
    db.create("bare", "good", '"odd ""%s"" name"', "hidden")
    db.create("small", rows=500)
    db.sql(
        "CREATE TABLE parent (n int) PARTITION BY RANGE (n)",
        f"CREATE TABLE good_part PARTITION OF parent FOR VALUES FROM (0) TO (20000) {OFF}",
        "CREATE TABLE middle PARTITION OF parent DEFAULT PARTITION BY RANGE (n)",
        f"CREATE TABLE bare_part PARTITION OF middle DEFAULT {OFF}",
        "CREATE TABLE childless (n int) PARTITION BY RANGE (n)",
        "INSERT INTO parent SELECT generate_series(1, 40000)",
        "ANALYZE good, good_part, hidden",
        "ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    )
    plan = db.preview()
    coarse = [(stage["statistics_target"], stage["table_count"]) for stage in plan["stages"] if stage["coarse"]]
    # Before 18, a parent cannot be analyzed without its partitions.
    assert coarse == [(target, 5 if pg.major >= 18 else 3) for target in (1, 10)]
    assert "cannot see whether 1 table has statistics" in plan["notes"][0]
    assert (plan["obstacle"], "SET default_statistics_target = 1;" in plan["sql"]) == (None, True)

    job = db.run()
    assert (job["state"], job["effect"]["shortfall"]) == ("succeeded", None)
    assert job["effect"]["tables_analyzed"] == sum(s["table_count"] for s in plan["stages"] if not s["coarse"])
    assert set(db.buckets().values()) == {FULL}
    assert {"parent", "middle", "bare_part", 'odd "%s" name', "small"} <= db.buckets().keys()
    expected = {"bare": 3, "bare_part": 3, "small": 1, "good": 2, "good_part": 2, "hidden": 2}
    until(lambda: db.analyze_counts().items() >= expected.items())
    [row] = [row for row in console.audit() if row["job_id"] == job["id"]]
    assert (row["summary"], row["state"]) == (f"ANALYZE in stages of database {db.name}", "applied")
    assert not any(stage["coarse"] for stage in db.preview()["stages"])


@contextlib.contextmanager
def paused_after_stage_one(db):
    """Starts a job on three tables, and holds it in stage 2 with an index whose expression waits for a lock."""
    db.create("gate", rows=10_000)
    db.create("first", "second", "third")
    db.sql(
        "CREATE FUNCTION pass(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN"
        " IF current_setting('default_statistics_target') = '10' THEN PERFORM pg_advisory_lock_shared(1); END IF;"
        " RETURN n; END $$",
        "CREATE INDEX ON gate (pass(n))",
    )
    with db.pg.connect(db.name) as conn:
        conn.execute("SELECT pg_advisory_lock(1)")
        job_id = db.start(lock_wait_seconds=600)
        until(lambda: db.pg.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        assert [db.buckets()[table] for table in ("first", "second", "third")] == [1, 1, 1]
        yield job_id


@pytest.mark.long
def test_a_table_that_someone_analyzes_meanwhile_is_not_made_coarse_again(console, db):
    with paused_after_stage_one(db) as job_id:
        again = console.http.post(f"{console.base}/jobs", json={"kind": "analyze_in_stages", "database": db.name})
        assert ("already being analyzed" in problem(again, 409), again.json()["job_id"]) == (True, job_id)
        db.sql("ANALYZE first", "ALTER TABLE second RENAME TO renamed", "DROP TABLE third")
    job = console.job(job_id)
    assert (job["state"], "(public.third): dropped" in job["reason"]["detail"]) == ("skipped", True)
    until(lambda: db.analyze_counts() == {"gate": 3, "first": 3, "renamed": 3})
    assert (db.buckets()["renamed"], job["effect"]["tables_left_coarse"]) == (FULL, 0)


@pytest.mark.long
def test_a_cancelled_job_says_that_it_left_coarse_statistics_and_a_finding_lists_them_until_they_are_gone(console, db):
    with paused_after_stage_one(db) as job_id:
        console.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
        job = console.job(job_id)
    assert (job["state"], job["effect"]["tables_left_coarse"]) == ("cancelled", 4)
    assert job["effect"]["shortfall"]["detail"].startswith("4 tables were left with the coarse statistics")
    assert db.coarse_finding()["table_count"] == 4

    db.sql("ANALYZE first")
    until(lambda: db.coarse_finding()["table_count"] == 3)
    finding = db.coarse_finding()
    assert apply_fix(console, finding)["state"] == "succeeded"
    assert set(db.buckets().values()) == {FULL}
    wait_until_gone(console, finding)


@pytest.mark.long
def test_tables_that_are_refused_locked_or_failing_are_named_and_the_rest_is_analyzed(pg, console, db):
    db.create("mine", "locked", "failing", rows=500)
    db.sql(
        "CREATE FUNCTION fail(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN n; END $$",
        "CREATE INDEX ON failing (fail(n))",
        "CREATE OR REPLACE FUNCTION fail(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN n/0; END $$",
    )
    db.sql(f"ALTER DATABASE {db.name} OWNER TO postgres", "CREATE TABLE theirs AS SELECT 1", user="postgres")
    assert 'Role "owner" may not analyze 1 table, which will be skipped: public.theirs.' in db.preview()["notes"][0]
    with db.locked("locked"):
        job = db.run(lock_wait_seconds=0.1)
    detail = job["reason"]["detail"]
    assert (job["state"], job["effect"]["summary"]) == ("failed", "It gave 1 of 4 tables their full statistics.")
    assert "(public.failing): division by zero." in detail
    assert "(public.theirs): the action role lacks the privilege." in detail
    assert "(public.locked): another session held a lock." in detail
    assert db.buckets() == {"mine": FULL}

    db.sql("DROP TABLE mine, locked, failing")
    assert "may analyze no table" in db.preview()["obstacle"]["detail"]
    body = {"kind": "analyze_in_stages", "database": db.name}
    assert "may analyze no table" in problem(console.http.post(f"{console.base}/jobs", json=body), 403)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"kind": "analyze_in_stages"}, 422, "required"),
        ({"kind": "analyze_in_stages", "database": "app", "tables": ["1-2"]}, 422, "whole database"),
        ({"kind": "analyze_in_stages", "database": "app", "options": {"freeze": True}}, 422, "no option freeze"),
        ({"kind": "analyze_in_stages", "database": "gone"}, 404, 'no database "gone"'),
        ({"kind": "analyze_in_stages", "database": "app", "seen": "another"}, 409, "has been replaced"),
        ({"kind": "vacuum", "database": "app", "tables": ["1-2"]}, 422, "Only analyze_in_stages"),
        ({"kind": "vacuum"}, 422, "at least 1"),
    ],
)
def test_a_request_names_either_a_database_or_tables(console, body, status, words):
    assert words in problem(console.http.post(f"{console.base}/jobs", json=body), status)


@pytest.mark.long
def test_a_console_that_dies_in_a_coarse_stage_goes_on_and_leaves_nothing_coarse(new_pg, new_console):
    pg = new_pg("stock")
    db = Database(pg, new_console(pg).ready())
    with paused_after_stage_one(db) as job_id:
        db.console.stop(signal.SIGKILL)
    job = new_console(pg).ready().job(job_id)
    assert (job["step_counts"]["interrupted"], job["effect"]["tables_left_coarse"]) == (1, 0)
    assert set(db.buckets().values()) == {FULL}
