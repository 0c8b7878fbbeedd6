"""Checks each figure that a finding's fix or a vacuum's advice promises against what then happens.

A case causes the trouble, reads the promise from the API, follows the advice, and vacuums an equal table again. The
actual figures are those that the server reports. It fails if one is off by more than a factor of 1.5.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg

from bench.console import until
from bench.fix_lab import Lab, Vacuumed, lab_on

MAX_FACTOR = 1.5
FOUR_INDEXES = ["id", "a", "b", "c"]
A_TENTH = "id % 10 = 0"
# An unthrottled vacuum takes about a second, and the kernel's time for new pages of WAL can double that.
UNTHROTTLED_ROUNDS = 4


@dataclass(frozen=True)
class Result:
    figure: str
    promised: float
    actual: float

    @property
    def factor(self) -> float:
        return max(self.promised / self.actual, self.actual / self.promised)


Case = Callable[[Path, float], Iterator[Result]]
"""It is given a server's bin folder, and a factor for the sizes of its tables."""


def stated(pattern: str, text: str | None) -> float:
    """Reads a figure from a sentence, as its reader would."""
    if not (match := re.search(pattern, text or "")):
        sys.exit(f"The advice has no figure that matches {pattern!r}: {text}")
    return float(match[1].replace(",", ""))


def verdict_speedup(vacuumed: Vacuumed, cause: str) -> float:
    verdict = vacuumed.run["slowness"]["verdict"]
    if not verdict or verdict["cause"] != cause:
        sys.exit(f"The vacuum's card does not blame {cause}: {verdict}")
    return float(verdict["speedup"])


def fastest_autovacuum_s(lab: Lab, make_table: Callable[[], None], rounds: int) -> float:
    def once() -> float:
        make_table()
        return lab.autovacuum().seconds

    return min(once() for _ in range(rounds))


def memory(bindir: Path, scale: float) -> Iterator[Result]:
    with lab_on(bindir, autovacuum_work_mem="256kB", autovacuum_vacuum_cost_limit=400, shared_buffers="16MB") as lab:
        make_table = partial(lab.make_table, int(6_000_000 * scale), ["id"], A_TENTH)
        make_table()
        before = lab.autovacuum()
        finding = lab.finding("repeated_passes", lambda finding: " made " in finding["tables"][0]["detail"])
        lab.change_settings(finding["settings"])
        make_table()
        after = lab.autovacuum()
        detail = finding["tables"][0]["detail"]
        yield Result("passes before the fix", stated(r"made (\d+)", detail), before.passes)
        yield Result("passes after the fix", stated(r"would make (\d+)", detail), after.passes)


def workers_finding(bindir: Path, scale: float) -> Iterator[Result]:
    """The indexes are on a slow disk, so that workers need no idle core."""
    with lab_on(bindir, slow_disk=True) as lab:
        make_table = partial(lab.make_table, max(int(60_000 * scale), 30_000), FOUR_INDEXES, "id <= 100")
        make_table()
        with lab.slow_indexes():
            before = lab.autovacuum()
        finding = lab.finding("parallel_workers")
        promised_s = stated(r"as little as (\d+) s", finding["consequence"])
        if finding["settings"]:
            gain = lab.send("GET", f"/tables/{lab.table_id()}/parallelism")["gain"]
            lab.change_settings(finding["settings"])
        make_table()
        with lab.slow_indexes():
            after = lab.autovacuum() if finding["settings"] else lab.job(parallel=finding["job"]["parallel"])
        yield Result("seconds after the fix", promised_s, after.seconds)
        if finding["settings"]:
            yield Result("speedup on the table's page", gain["most_speedup"], before.seconds / after.seconds)


def workers_page(bindir: Path, scale: float, delay_ms: int) -> Iterator[Result]:
    with lab_on(bindir, autovacuum_vacuum_cost_delay=delay_ms) as lab:
        rows = int((1_500_000 if delay_ms else 8_000_000) * scale)
        make_table = partial(lab.make_table, rows, ["a", "b"], A_TENTH)
        rounds = 1 if delay_ms else UNTHROTTLED_ROUNDS
        before_s = fastest_autovacuum_s(lab, make_table, rounds)
        gain = lab.send("GET", f"/tables/{lab.table_id()}/parallelism")["gain"]
        lab.change_settings({"autovacuum_max_parallel_workers": gain["workers"]})
        yield Result("speedup", gain["most_speedup"], before_s / fastest_autovacuum_s(lab, make_table, rounds))


def workers_card(bindir: Path, scale: float) -> Iterator[Result]:
    with lab_on(bindir) as lab:
        make_table = partial(lab.make_table, int(1_000_000 * scale), FOUR_INDEXES, A_TENTH)
        throttled_job = partial(lab.job, cost_delay_ms=8, cost_limit=200, parallel_heap=False)
        make_table()
        before = throttled_job(parallel=0)
        note = before.run["slowness"]["workers_note"]
        make_table()
        after = throttled_job(parallel=int(stated(r"With (\d+) parallel", note)))
        yield Result("speedup", stated(r"up to ([\d.]+) times", note), before.seconds / after.seconds)


def sleep_card(bindir: Path, scale: float) -> Iterator[Result]:
    with lab_on(bindir, autovacuum_vacuum_cost_limit=500) as lab:
        make_table = partial(lab.make_table, int(4_000_000 * scale), ["a"], A_TENTH)
        make_table()
        before = lab.autovacuum()
        lab.change_settings({"autovacuum_vacuum_cost_delay": 0})
        after_s = fastest_autovacuum_s(lab, make_table, UNTHROTTLED_ROUNDS)
        yield Result("speedup", verdict_speedup(before, "throttle"), before.seconds / after_s)


def io_card(bindir: Path, scale: float) -> Iterator[Result]:
    """The vacuum also sleeps, so that the speedup stays under the most that a card states."""
    with lab_on(bindir, slow_disk=True) as lab:
        make_table = partial(lab.make_table, max(int(100_000 * scale), 30_000), ["id"], "id <= 100")
        job = partial(lab.job, cost_delay_ms=10, cost_limit=2, parallel=0, disable_page_skipping=True)
        make_table()
        with lab.slow_indexes():
            before = job()
        make_table()
        yield Result("speedup", verdict_speedup(before, "io"), before.seconds / job().seconds)


def lock_card(bindir: Path, scale: float) -> Iterator[Result]:
    with lab_on(bindir) as lab, psycopg.connect(lab.cluster.dsn()) as holder:

        def release_later(_run_id: str) -> None:
            time.sleep(max(12 * scale, 4))
            holder.rollback()

        make_table = partial(lab.make_table, int(1_000_000 * scale), ["a"], A_TENTH)
        job = partial(lab.job, cost_delay_ms=2, cost_limit=200, parallel=0, cancel_autovacuum=True)
        make_table()
        holder.execute("ALTER INDEX t_a SET TABLESPACE pg_default")
        waited = job(release_later)
        make_table()
        yield Result("speedup", verdict_speedup(waited, "lock"), waited.run["seconds"] / job().seconds)


def speed_dialog(bindir: Path, scale: float) -> Iterator[Result]:
    """Compares the time that was left at the change with the time that an unchanged vacuum needed from there."""
    with lab_on(bindir) as lab:
        make_table = partial(lab.make_table, int(4_000_000 * scale), ["a"], A_TENTH)
        job = partial(lab.job, cost_delay_ms=2, cost_limit=300, parallel=0)
        make_table()
        unchanged_s = job().seconds
        for delay_ms in (4, 1, 0.2, 0):
            seen: dict[str, float] = {}
            make_table()
            changed_s = job(partial(_change_speed, lab, delay_ms, seen)).seconds
            actual = (unchanged_s - seen["seconds"]) / (changed_s - seen["seconds"])
            yield Result(f"speedup from 2 ms to {delay_ms} ms", seen["speedup"], actual)


def _change_speed(lab: Lab, delay_ms: float, seen: dict[str, float], run_id: str) -> None:
    path, body = f"/vacuums/{run_id}/cost", {"delay_ms": delay_ms, "limit": None}
    seen["speedup"] = until(lambda: lab.send("POST", f"{path}/preview", body)["speedup"], 30, 0.2)
    lab.send("PUT", path, body)
    elapsed = "SELECT extract(epoch FROM now() - query_start) FROM pg_stat_activity WHERE query ~ '^VACUUM'"
    [(seconds,)] = lab.conn.execute(f"{elapsed} AND state = 'active'".encode()).fetchall()
    seen["seconds"] = float(seconds)


def dropped_index(bindir: Path, scale: float) -> Iterator[Result]:
    """The unused_index finding quotes the fraction that the table's page shows, but only after a week."""
    with lab_on(bindir) as lab:
        rows = int(2_000_000 * scale)
        lab.make_table(rows, ["id", "a"], A_TENTH)
        before = lab.autovacuum()
        costs = lab.send("GET", f"/tables/{lab.table_id()}/index-costs")["items"]
        [fraction] = (cost["share"] for cost in costs if cost["index"]["name"] == "t_a")
        lab.make_table(rows, ["id"], A_TENTH)
        yield Result("percent of the time saved", 100 * fraction, 100 - 100 * lab.autovacuum().seconds / before.seconds)


def throttled_vacuum(bindir: Path, scale: float) -> Iterator[Result]:
    """The tuning plan raises the budget of an autovacuum that is running, and says when that will then end."""
    with lab_on(bindir, autovacuum_vacuum_cost_limit=30, autovacuum_vacuum_cost_delay="20ms") as lab:
        lab.make_table(int(9_000_000 * scale), ["a"], A_TENTH)
        lab.sql("ALTER TABLE t SET (autovacuum_enabled = on, autovacuum_vacuum_scale_factor = 0)")
        until(lambda: [run for run in lab.send("GET", "/vacuums")["items"] if (run["seconds"] or 0) > 15], 60, 0.5)
        lab.finding("cost_limit")
        path, choice = "/tuning-plan/applications", {"steps": ["cost_budget"]}
        preview = lab.send("POST", f"{path}/preview", choice)
        [promised_s] = (each["with_plan"] for each in preview["figures"] if each["name"] == "running_vacuums_seconds")
        lab.send("POST", path, {"seen": preview["seen"]})
        began = time.monotonic()
        until(lambda: not lab.conn.execute("SELECT FROM pg_stat_progress_vacuum WHERE relid = 't'::regclass").rowcount)
        yield Result("seconds until the vacuum ends", promised_s, time.monotonic() - began)


def emergency_plan(bindir: Path, scale: float) -> Iterator[Result]:
    """The table has never been analyzed. Autovacuum stays out of it, so that the job does all the freezing."""
    with lab_on(bindir, autovacuum_freeze_max_age=100_000, autovacuum_naptime="1h") as lab:
        lab.sql(
            "ALTER DATABASE template0 ALLOW_CONNECTIONS true",
            f"CREATE TABLE t AS SELECT n, repeat('x', 100) FROM generate_series(1, {int(15_000_000 * scale)}) n",
            "DO $$ BEGIN FOR n IN 1..101000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$",
            "CHECKPOINT",
        )
        lab.refresh()
        promised_s, began = lab.send("POST", "/emergency/preview")["likely_seconds"], time.monotonic()
        job_id = lab.send("POST", "/emergency")["id"]
        until(lambda: lab.client.get(f"/jobs/{job_id}").json()["state"] == "succeeded", 300, 0.2)
        yield Result("seconds until the age has fallen", promised_s, time.monotonic() - began)


BOTH = ("stock", "patched")
CASES: dict[str, tuple[Case, tuple[str, ...]]] = {
    "memory": (memory, BOTH),
    "workers-finding": (workers_finding, BOTH),
    "workers-page": (partial(workers_page, delay_ms=0), ("patched",)),
    "workers-page-throttled": (partial(workers_page, delay_ms=2), ("patched",)),
    "workers-card": (workers_card, BOTH),
    "sleep-card": (sleep_card, BOTH),
    "io-card": (io_card, ("stock",)),
    "lock-card": (lock_card, ("stock",)),
    "speed-dialog": (speed_dialog, ("patched",)),
    "dropped-index": (dropped_index, ("patched",)),
    "throttled-vacuum": (throttled_vacuum, BOTH),
    "emergency-plan": (emergency_plan, BOTH),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--patched", type=Path, required=True)
    parser.add_argument("--case", action="append", choices=CASES, help="It can be repeated. The default is all.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the sizes of the tables.")
    parser.add_argument("--server", choices=BOTH, help="Runs the cases on only this server.")
    args = parser.parse_args()
    missed = 0
    print(f"{'Case':24}{'Server':9}{'Figure':32}{'Promised':>9}{'Actual':>9}{'Factor':>8}")
    for name in args.case or CASES:
        case, builds = CASES[name]
        for build in (build for build in builds if args.server in (None, build)):
            for result in case(getattr(args, build), args.scale):
                missed += not 0 < result.factor <= MAX_FACTOR
                figures = f"{result.promised:9.2f}{result.actual:9.2f}{result.factor:8.2f}"
                print(f"{name:24}{build:9}{result.figure:32}{figures}", flush=True)
    sys.exit(f"Figures that are off by more than a factor of {MAX_FACTOR}: {missed}." if missed else 0)


if __name__ == "__main__":
    main()
