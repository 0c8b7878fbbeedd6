"""Turns the VERBOSE messages of a job's statement into a report on each relation that it worked on.

From PostgreSQL 15, a vacuum ends each relation with the summary that autovacuum logs. Where there is none, as on 14,
for VACUUM FULL and ANALYZE, and in other languages, a relation is done once the next begins or the statement ends.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from pgvac.domain.jobs.jobs import Job, Step
from pgvac.domain.jobs.verbose_output import LOCK_NOT_AVAILABLE, Notice, VerboseEvidence, quoted_name
from pgvac.domain.runs.progress import RunKind
from pgvac.domain.runs.records import RunOutcome, RunRecord, partial_record
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.unsampled_runs import JobReport, run_from_job
from pgvac.logs.messages import parse_verbose_summary

_KIND_BY_SOURCE_FILE: dict[str, RunKind] = {
    "vacuumlazy.c": "vacuum",
    "cluster.c": "vacuum_full",
    "repack.c": "vacuum_full",
    "analyze.c": "analyze",
}
_ROWS_REMAINING = re.compile(r"([0-9]+) nonremovable row versions")
# A message is taken to reach pgvac within this time.
_MAX_DELAY = timedelta(seconds=5)


@dataclass
class _Work:
    """The relation that the statement is working on."""

    kind: RunKind
    name: str
    began_at: datetime
    mode: str | None
    evidence: VerboseEvidence = field(default_factory=VerboseEvidence)
    rows_remaining: int | None = None


class StatementReports:
    def __init__(
        self,
        job: Job,
        step: Step,
        oids_by_name: Mapping[str, int],
        server_now: Callable[[], datetime],
        on_run: Callable[[Run], None],
    ) -> None:
        """`server_now` must never be behind the server's clock. Names are qualified by their schema, and unquoted."""
        assert step.attempt
        self._job, self._step, self._attempt = job, step, step.attempt
        self._oids_by_name = oids_by_name
        self._server_now = server_now
        self._on_run = on_run
        self._work: _Work | None = None
        self._earliest_end = step.attempt.sent_at

    def add(self, notice: Notice) -> None:
        if notice.severity != "INFO":
            return
        if self._work and (summary := parse_verbose_summary(notice.message)):
            self._work.mode = summary.mode or self._work.mode
            self._report(summary.record, summary.elapsed_seconds)
            return
        if work := self._work_begun_by(notice):
            self.end("succeeded")
            self._work = work
        if self._work:
            self._work.evidence.add(notice)
            if match := _ROWS_REMAINING.search(notice.message):
                self._work.rows_remaining = int(match[1])

    def end(self, outcome: RunOutcome, sqlstate: str | None = None, reason: str | None = None) -> None:
        """Reports the relation in hand, if any. Call this when the statement ends, unless its outcome is unknown."""
        if not (work := self._work):
            return
        if sqlstate == LOCK_NOT_AVAILABLE and work.kind == "vacuum":
            # A vacuum takes its locks before its first message, so the lock was that of the next relation.
            outcome, sqlstate, reason = "succeeded", None, None
        record = partial_record(
            outcome,
            sqlstate=sqlstate,
            reason=reason,
            tuples_removed=work.evidence.rows_removed,
            tuples_remaining=work.rows_remaining,
            tuples_recently_dead=work.evidence.rows_not_removable,
        )
        self._report(record, None)

    def _work_begun_by(self, notice: Notice) -> _Work | None:
        if not (kind := _KIND_BY_SOURCE_FILE.get(notice.source_file)) or not (name := quoted_name(notice.message)):
            return None
        if name not in self._oids_by_name:
            name = name.removeprefix(f"{self._step.database}.")
        # ANALYZE also names the partitioned tables in between, of which nothing is known here.
        names_relation = name in self._oids_by_name or notice.source_function == "do_analyze_rel"
        if not names_relation or (self._work and (self._work.kind, self._work.name) == (kind, name)):
            return None
        mode = "aggressive" if notice.message.startswith("aggressively ") else None
        return _Work(kind, name, self._server_now(), mode)

    def _known_to_job(self, work: _Work) -> dict[str, Any]:
        if work.kind != "vacuum":
            return {}
        options = self._job.options
        figures = {"cost_delay_ms": options.cost_delay_ms, "cost_limit": options.cost_limit}
        if work.evidence.workers:
            figures["workers_planned"], figures["workers_launched"] = work.evidence.workers
        return figures

    def _report(self, record: RunRecord, elapsed_s: float | None) -> None:
        assert self._work
        work, self._work, latest_end = self._work, None, self._server_now()
        seconds = (latest_end - work.began_at).total_seconds() if elapsed_s is None else elapsed_s
        # A table's counters are matched by the end, so a vacuum that they will count goes only by the server's timing.
        will_be_counted = work.kind == "vacuum" and record.outcome == "succeeded"
        earliest_end = self._earliest_end + timedelta(seconds=(elapsed_s or 0) if will_be_counted else seconds)
        self._earliest_end += timedelta(seconds=elapsed_s or 0)
        if (oid := self._oids_by_name.get(work.name)) is None:
            return
        report = JobReport(
            job_id=self._job.id,
            pid=self._attempt.pid,
            backend_started_at=self._attempt.backend_started_at,
            kind=work.kind,
            table=self._step.table_key.beside(oid),
            database=self._step.database,
            mode=work.mode,
            ended_between=(min(max(earliest_end, latest_end - _MAX_DELAY), latest_end), latest_end),
            seconds=seconds,
            record=replace(record, **self._known_to_job(work)),
        )
        self._on_run(run_from_job(report))
