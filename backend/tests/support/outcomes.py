"""Shortcuts for the tests of what vacuum and ANALYZE did for a table."""

import contextlib
import json
import threading

from tests.support.console import clean_env
from tests.support.forked import start_pgvac
from tests.support.waiting import until


def counter(pg, name, function, database="app"):
    """Reads one of a table's statistics, such as `dead_tuples` or `autovacuum_count`."""
    return pg.value(f"SELECT pg_stat_get_{function}('{name}'::regclass)", database=database)


def finding_on(console, table, where=lambda finding: True):
    """Waits for a warning or a critical finding, of any rule, that affects the table."""

    def find():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        findings = console.findings(table_id=table["id"])
        return next((finding for finding in findings if finding["severity"] != "advice" and where(finding)), None)

    return until(find, timeout=90)


def agreed_verdict(console, table, finding, waits_for_vacuum=True):
    """Returns the table's verdict, once that and the overdue list both point to the finding."""
    verdict = console.wait_for(f"tables/{table['id']}/verdict", lambda verdict: verdict["finding_id"] == finding["id"])
    assert finding["id"] in [other["id"] for other in console.findings(table_id=table["id"])]
    if waits_for_vacuum:
        expected = table["id"], verdict["kind"], finding["id"]
        console.wait_for(
            "overdue",
            lambda page: (
                expected
                in [(row["table"]["id"], row["verdict"]["kind"], row["verdict"]["finding_id"]) for row in page["items"]]
            ),
        )
    return verdict


def run_check(pg, folder, *flags):
    """Runs `pgvac check` with only pg_monitor. Returns its exit code and its JSON."""
    output = folder / "check.json"
    process = start_pgvac(["check", pg.dsn(user="watcher"), "--json", *flags], clean_env(), output)
    process.join(150)
    return process.exitcode, json.loads(output.read_text())


@contextlib.contextmanager
def repeating(step, pause_s):
    """Calls `step` again and again in a thread. An error in it fails the test."""
    stop, errors = threading.Event(), []

    def run():
        try:
            while not stop.wait(pause_s):
                step()
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not errors


def make_analyze_fail(pg, name, after_s=0):
    """Creates a table that is due for an ANALYZE, and whose index has an expression that then raises an error."""
    pg.sql(
        f"CREATE TABLE {name} (n int) WITH (autovacuum_enabled = false)",
        f"INSERT INTO {name} SELECT generate_series(1, 200)",
        "CREATE FUNCTION checked(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END'",
        f"CREATE INDEX ON {name} (checked(n))",
        "CREATE OR REPLACE FUNCTION checked(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql"
        f" AS 'BEGIN PERFORM pg_sleep({after_s}); RETURN n / 0; END'",
        f"ALTER TABLE {name} RESET (autovacuum_enabled)",
    )


def repair_analyze(pg):
    pg.sql("CREATE OR REPLACE FUNCTION checked(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END'")
