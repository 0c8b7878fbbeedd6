"""No job or audit row is lost, nothing is sent twice, and no job stays running."""

import contextlib
import os
import random
import re
import signal
import threading
from collections import Counter

import httpx2
import pytest

from tests.support.console import ENDED, SLOW, problem
from tests.support.postgres import PASSWORD
from tests.support.proxies import Proxy
from tests.support.waiting import until

KILLS, TABLES_A_KILL = 50, 5
AGE = "autovacuum_freeze_min_age"


def statements_sent(*servers):
    """Counts how often the servers received each command on each table."""
    logs = "".join(pg.logged for pg in servers)
    return Counter(re.findall(r'statement: (VACUUM|ANALYZE|REINDEX|ALTER TABLE) .*?"public"\."(\w+)"', logs))


def over_tcp(pg, *ports):
    pg.admin(f"ALTER ROLE postgres PASSWORD '{PASSWORD}'")
    hosts = f"host={','.join(['127.0.0.1'] * len(ports))} port={','.join(map(str, ports))}"
    return f"{hosts} user=postgres password={PASSWORD} target_session_attrs=primary sslmode=disable"


def slow_then_quick(pg, console):
    pg.dirty_table("slow")
    pg.sql("CREATE TABLE quick ()")
    job_id = console.start_job(console.table("slow"), console.table("quick"), **SLOW)
    until(lambda: pg.vacuum_pid("slow"))
    return job_id


def assert_recovered(console, job_id, *servers):
    job = console.job(job_id)
    assert [step["state"] for step in job["steps"]] == ["interrupted", "succeeded"]
    assert statements_sent(*servers) == {("VACUUM", "slow"): 1, ("VACUUM", "quick"): 1}
    assert [(row["job_id"], row["state"]) for row in console.audit(kind="job")] == [(job_id, "incomplete")]


@pytest.mark.parametrize("crash", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_job_goes_on_with_its_next_step_after_the_server_restarts(new_pg, new_console, crash):
    pg = new_pg(log_statement="all")
    console = new_console(pg).ready()
    job_id = slow_then_quick(pg, console)
    pg.stop(crash)
    pg.start()
    assert_recovered(console, job_id, pg)


@pytest.mark.long
def test_a_job_goes_on_with_its_next_step_after_a_failover(new_pg, new_console):
    pg = new_pg(log_statement="all")
    standby = new_pg(launch=False).follow(pg)
    console = new_console(over_tcp(pg, pg.port, standby.port), "--allow-actions").ready()
    job_id = slow_then_quick(pg, console)
    until(lambda: standby.value("SELECT to_regclass('quick')"))
    pg.stop(crash=True)
    standby.admin("SELECT pg_promote()")
    assert_recovered(console, job_id, pg, standby)
    assert statements_sent(standby) == {("VACUUM", "quick"): 1}


@pytest.mark.long
def test_a_server_that_stays_away_leaves_no_job_running(new_pg, new_console):
    pg = new_pg(log_statement="all")
    console = new_console(pg).ready()
    job_id = slow_then_quick(pg, console)
    pg.stop()
    assert "unknown" in console.job(job_id, lambda job: job["state"] == "queued")["steps"][0]["reason"]["detail"]
    pg.start()
    assert_recovered(console, job_id, pg)


def test_a_session_that_someone_ends_stops_the_whole_job(pg, console, name):
    pg.dirty_table(name)
    pg.sql(f"CREATE TABLE {name}_next ()")
    job_id = console.start_job(console.table(name), console.table(f"{name}_next"), **SLOW)
    pg.admin(f"SELECT pg_terminate_backend({until(lambda: pg.vacuum_pid(name))})")
    job = console.job(job_id)
    assert job["step_counts"] == {"interrupted": 2}
    assert job["reason"]["detail"].startswith("The connection was lost: ")
    assert "already ended" in problem(console.http.post(f"/jobs/{job_id}/cancel"), 409)


@pytest.mark.long
def test_a_cut_connection_is_settled_by_what_the_server_did(new_pg, new_console, flavour):
    pg = new_pg(flavour, log_statement="all")
    pg.dirty_table("slow")
    pg.sql("CREATE TABLE t (n int PRIMARY KEY, body text)")
    with contextlib.closing(Proxy(pg.port)) as proxy:
        console = new_console(over_tcp(pg, proxy.port), "--allow-actions").ready()
        table = console.table("t")
        proxy.cut_after = b"VACUUM ("
        job = console.run_job(console.table("slow"), **SLOW)
        assert (job["state"], pg.vacuum_pid("slow")) == ("interrupted", None)

        proxy.waits_for_answer = True
        for kind, options in (("vacuum", {}), ("analyze", {}), ("reindex", {}), ("vacuum", {"full": True})):
            proxy.cut_after = f"{kind.upper()} (".encode()
            job = console.run_job(table, kind=kind, confirm="VACUUM FULL", **options)
            assert (job["state"], "answer was lost" in job["reason"]["detail"]) == ("succeeded", True)

        for value, cut_after, state in ((5, b"COMMIT", "applied"), (6, b"ALTER TABLE", "failed")):
            proxy.cut_only_after, proxy.cut_after = b"ALTER TABLE", cut_after
            assert console.alter(table, set={AGE: value}).status_code == 503
            until(lambda: console.changes()[0]["state"] != "unconfirmed")
            assert (console.changes()[0]["state"], pg.reloptions("t")) == (state, [f"{AGE}=5"])

        proxy.cut_only_after, proxy.cut_after = b"", b"ALTER SYSTEM SET"
        assert (
            console.http.patch(f"{console.base}/settings", json={"set": {"autovacuum_naptime": 7}}).status_code == 503
        )
        until(lambda: console.changes()[0]["state"] == "applied")
        assert pg.value("SHOW autovacuum_naptime") == "7s"
    assert statements_sent(pg) == {
        ("VACUUM", "slow"): 1,
        ("VACUUM", "t"): 2,
        ("ANALYZE", "t"): 1,
        ("REINDEX", "t_pkey"): 1,
        ("ALTER TABLE", "t"): 2,
    }


@pytest.mark.long
@pytest.mark.timeout(600)
def test_fifty_kills_at_random_moments_lose_nothing_and_repeat_nothing(new_pg, new_console):
    pg, rng = new_pg(log_statement="all", autovacuum="off"), random.Random(7)
    create = "CREATE TABLE t{0} AS SELECT generate_series(1, 4000) n; CREATE INDEX i{0} ON t{0} (n)"
    pg.sql(*(create.format(number) for number in range(KILLS * TABLES_A_KILL)))
    console = new_console(pg).ready()
    known = {table["name"]: table for table in console.get(f"{console.base}/tables", system=False, limit=1000)["items"]}
    unanswered, job_ids, change_ids = {}, {}, []

    def send_jobs():
        for key, (kind, tables) in list(unanswered.items()):
            options = (
                {} if kind == "reindex" else {"cost_delay_ms": 60 if key.endswith(("0", "5")) else 3, "cost_limit": 1}
            )
            job_ids[key] = console.start_job(*tables, kind=kind, key=key, **options)
            del unanswered[key]

    for kill in range(KILLS):
        a, b, c, d, e = (known[f"t{kill * TABLES_A_KILL + n}"] for n in range(TABLES_A_KILL))
        unanswered |= {f"v{kill}": ("vacuum", [a, b]), f"a{kill}": ("analyze", [c]), f"r{kill}": ("reindex", [d])}
        # A new process is slow to answer at first, and a kill that finds it idle proves nothing.
        console.submit(e, path="/jobs/preview").raise_for_status()
        killer = threading.Timer(rng.uniform(0, 2), os.kill, [console.process.pid, signal.SIGKILL])
        killer.start()
        with contextlib.suppress(httpx2.TransportError):
            send_jobs()
            change_ids.append(console.alter(e, set={AGE: 5}).json()["id"])
        console.process.join()
        console.stop()
        console = new_console(pg).ready()
    send_jobs()

    until(lambda: not console.audit(state=["pending", "unconfirmed"]), timeout=240)
    jobs = [
        console.job(job_id, lambda j: j["state"] in ENDED and not j["steps"][0]["untidy"])
        for job_id in job_ids.values()
    ]
    assert console.get(f"{console.base}/jobs")["total"] == len(jobs) == 3 * KILLS
    rows = [row for row in console.audit(kind="job") if not row["summary"].startswith("Drop")]
    assert {row["job_id"]: row["state"] == "applied" for row in rows} == {
        j["id"]: j["state"] == "succeeded" for j in jobs
    }
    assert len(rows) == len(jobs)

    actions, steps = statements_sent(pg), [(job["kind"].upper(), step) for job in jobs for step in job["steps"]]
    assert set(actions.values()) == {1}
    assert {step["state"] for _, step in steps} == {"succeeded", "interrupted"}
    assert all((kind, s["index"] or s["table"]["name"]) in actions for kind, s in steps if s["state"] == "succeeded")
    vacuumed = {name for (name,) in pg.sql("SELECT relname FROM pg_stat_user_tables WHERE vacuum_count > 0")}
    assert vacuumed == {
        step["table"]["name"] for kind, step in steps if (kind, step["state"]) == ("VACUUM", "succeeded")
    }
    changed = {
        name for (name,) in pg.sql("SELECT relname FROM pg_class WHERE relkind = 'r' AND reloptions IS NOT NULL")
    }
    applied = console.audit(kind="reloptions", state="applied")
    assert (changed, set(change_ids) - {row["id"] for row in applied}) == (
        {row["table"]["name"] for row in applied},
        set(),
    )
    assert pg.value("SELECT count(*) FROM pg_index WHERE NOT indisvalid") == 0
    assert any(step["reason"] for _, step in steps if step["state"] == "succeeded"), "no kill fell on a finishing step"
