"""Stores what pgvac itself knows of a run: what its job's statement reported, or that pgvac cancelled it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from pgvac.domain.runs.merging import end_bounds, is_report_of, matching_pairs
from pgvac.domain.runs.records import partial_record
from pgvac.domain.runs.runs import Run, with_names
from pgvac.domain.runs.sampling import ended_run
from pgvac.domain.servers.extension import recording_of
from pgvac.store.runs import merging, runs
from pgvac.store.servers import servers
from pgvac.store.tables import databases, tables

_MARGIN, _MAX_RECENT_ANALYZES = timedelta(seconds=1), 100


def add_from_job(conn: Connection, server_id: str, reported: Sequence[Run]) -> None:
    merging.lock_run_history(conn, server_id)
    recording = recording_of(servers.get(conn, server_id), databases.of_server(conn, server_id))
    if recording and recording.state == "on":
        # The history buffer knows more of every vacuum, and nothing of an ANALYZE.
        reported = [run for run in reported if run.progress.kind == "analyze"]
    # A report usually comes before the first sample that misses its run.
    for sampled in runs.running(conn, server_id):
        if report := next((run for run in reported if is_report_of(run, sampled)), None):
            runs.overwrite(conn, server_id, ended_run(sampled, end_bounds(report)[1]))
    # An ANALYZE is listed only if it failed, or was long enough to be sampled.
    listed = [run for run in reported if run.progress.kind != "analyze" or run.outcome == "failed"]
    if analyzes := [run for run in reported if run.progress.kind == "analyze" and run.outcome != "failed"]:
        recent = runs.RunCriteria(["analyze"], automatic=False, since=min(run.started_at for run in analyzes) - _MARGIN)
        sampled_analyzes = runs.ended_before(conn, server_id, recent, None, _MAX_RECENT_ANALYZES)
        listed += [run for run, _ in matching_pairs(analyzes, sampled_analyzes)]
    known = tables.by_key(conn, server_id, {run.progress.table for run in listed})
    named = [with_names(run, table) if (table := known.get(run.progress.table)) else run for run in listed]
    merging.add(conn, server_id, named)


def note_cancel(conn: Connection, server_id: str, run_id: str, reason: str) -> None:
    """The server's own word on the outcome prevails, since the run may have ended just before the signal."""
    merging.lock_run_history(conn, server_id)
    if (run := runs.by_id(conn, [run_id]).get(run_id)) and run.ended_at and run.outcome is None:
        runs.overwrite(conn, server_id, replace(run, record=partial_record("cancelled", reason=reason)))
