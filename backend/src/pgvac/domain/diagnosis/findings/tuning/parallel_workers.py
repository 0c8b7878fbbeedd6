"""Finds tables whose vacuum would be at least a fifth shorter with parallel workers on their indexes.

The table's last autovacuum ran alone for five autovacuum_naptime intervals. Where autovacuum could have workers but
autovacuum_max_parallel_workers is 0, that is one finding for the server.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pgvac.domain.diagnosis.finding import (
    MAX_TABLES_LISTED,
    Finding,
    FindingTable,
    JobFix,
    SettingsFix,
    table_finding,
)
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.runs.parallel_gain import ParallelGain, gain_of, seconds_on_indexes
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.worker_plan import MAX_WORKERS_SETTING, WORKERS_RELOPTION, plan_job_workers, plan_workers
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import duration, plural

_MAX_WORKERS = 4
_MIN_SPEEDUP = 1.25


@dataclass(frozen=True)
class _Candidate:
    facts: TableFacts
    run: Run
    gain: ParallelGain

    @property
    def parallel_s(self) -> float:
        return self.run.seconds / self.gain.most_speedup

    @property
    def saved_s(self) -> float:
        return self.run.seconds - self.parallel_s

    @property
    def evidence(self) -> str:
        return (
            f"The last autovacuum of {self.facts.label} took {duration(self.run.seconds)},"
            f" and spent {duration(seconds_on_indexes(self.run))} of that on"
            f" {len(self.facts.table.indexes)} indexes, one after another."
        )

    def promise(self, seconds: float) -> str:
        workers = plural(self.gain.workers, "parallel worker")
        return f"With {workers} and idle CPU cores, it could take as little as {duration(seconds)}."

    @property
    def consequence(self) -> str:
        evades_limit = self.gain.sleeps_overlap and self.gain.asleep_share > 0.5
        more_io = " Each worker gets the whole cost limit, so the vacuum's I/O rises with its speed."
        return self.promise(self.parallel_s) + (more_io if evades_limit else "")


def _serial_autovacuum(facts: TableFacts, server: ServerFacts) -> Run | None:
    run = facts.last_autovacuum
    if run is None or run.seconds < server.persistent_after_s:
        return None
    # A parallel vacuum since then shows that someone has taken the advice.
    since = (other for other in facts.runs if other.started_at >= run.started_at and other.outcome == "succeeded")
    return None if any(other.workers_launched for other in since) else run


def _candidate(facts: TableFacts, run: Run, workers: int) -> _Candidate | None:
    gain = gain_of(run, workers) if workers else None
    return _Candidate(facts, run, gain) if gain and gain.most_speedup >= _MIN_SPEEDUP else None


def _autovacuum_workers(facts: TableFacts, options: dict[str, str], max_workers: str | None = None) -> int:
    """Returns the workers that autovacuum would launch with these reloptions, and with this setting if it is given."""
    reading = facts.reading
    if max_workers:
        changed = replace(reading.settings[MAX_WORKERS_SETTING], text=max_workers)
        reading = replace(reading, settings=reading.settings | {MAX_WORKERS_SETTING: changed})
    plan = plan_workers(facts.table, options, reading)
    return plan.launched if plan else 0


def _table_finding(candidate: _Candidate, consequence: str, fix: str, remedy: JobFix | Edits) -> Finding:
    return table_finding(
        candidate.facts,
        "parallel_workers",
        "advice",
        title=f"Vacuum of {candidate.facts.label} would be faster with parallel workers",
        evidence=[candidate.evidence],
        consequence=consequence,
        fix=fix,
        remedy=remedy,
        toast_prefix=False,
        weight=candidate.saved_s,
    )


def _needs_a_job(facts: TableFacts, run: Run, server: ServerFacts) -> Finding | None:
    workers, _heap_workers = plan_job_workers(facts.table, VacuumOptions(parallel=_MAX_WORKERS), facts.reading)
    asleep_fraction = run.asleep_fraction or 0
    # An autovacuum that mostly sleeps needs a higher cost limit, and not a job beside it.
    if asleep_fraction > 0.5 or not (candidate := _candidate(facts, run, workers)):
        return None
    job_sleeps = facts.setting("vacuum_cost_delay") > 0
    return _table_finding(
        candidate,
        candidate.promise(candidate.parallel_s * (1 if job_sleeps else 1 - asleep_fraction)),
        "Autovacuum cannot use parallel workers on this server."
        " Run a parallel VACUUM before the table is next due, or let a maintenance window do that regularly.",
        JobFix("vacuum", parallel=workers, only=needs_only(facts.table, server.capabilities.version_num)),
    )


def _reloption_is_zero(facts: TableFacts, run: Run) -> Finding | None:
    options = facts.table.reloptions
    others = {name: text for name, text in options.items() if name != WORKERS_RELOPTION}
    if _autovacuum_workers(facts, options):
        return None
    if not (candidate := _candidate(facts, run, _autovacuum_workers(facts, others))):
        return None
    fix = f"Reset the table's {WORKERS_RELOPTION}, so that it can have workers."
    return _table_finding(candidate, candidate.consequence, fix, {WORKERS_RELOPTION: None})


def _setting_is_zero(candidates: Sequence[_Candidate]) -> Finding:
    worst, workers = candidates[0], max(candidate.gain.workers for candidate in candidates)
    remedy = SettingsFix({MAX_WORKERS_SETTING: str(workers)})
    target = worst.facts.label if len(candidates) == 1 else plural(len(candidates), "table")
    return Finding(
        id="parallel_workers",
        rule="parallel_workers",
        severity="advice",
        title=f"Vacuum of {target} would be faster with parallel workers",
        evidence=(f"{MAX_WORKERS_SETTING} is 0.", worst.evidence),
        consequence=worst.consequence,
        fix=f"Raise {MAX_WORKERS_SETTING} to {workers}. A vacuum that is already running gets no workers.",
        sql=remedy.sql,
        settings=remedy.values,
        database=worst.facts.database,
        table=worst.facts.main_table,
        tables=tuple(
            FindingTable(
                each.facts.main_table,
                each.facts.database,
                f"Its autovacuum took {duration(each.run.seconds)}. {each.promise(each.parallel_s)}",
            )
            for each in candidates[:MAX_TABLES_LISTED]
        ),
        table_count=len(candidates),
        weight=sum(candidate.saved_s for candidate in candidates),
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    held_by_setting = []
    for facts in server.tunable_tables:
        if not (run := _serial_autovacuum(facts, server)):
            continue
        if MAX_WORKERS_SETTING not in facts.reading.settings:
            yield from filter(None, [_needs_a_job(facts, run, server)])
        elif facts.setting(MAX_WORKERS_SETTING):
            yield from filter(None, [_reloption_is_zero(facts, run)])
        elif candidate := _candidate(facts, run, _autovacuum_workers(facts, facts.table.reloptions, str(_MAX_WORKERS))):
            held_by_setting.append(candidate)
    if held_by_setting:
        yield _setting_is_zero(sorted(held_by_setting, key=lambda candidate: -candidate.saved_s))
