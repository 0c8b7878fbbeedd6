"""Ended runs as a file."""

from collections.abc import AsyncIterator
from dataclasses import fields

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.downloads import AS_FILE, Format, download
from pgvac.api.runs.run_filter import RunFilter
from pgvac.api.runs.run_view import RunView, view_of, with_known_names
from pgvac.domain.runs.records import RunRecord
from pgvac.store.runs import runs

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_RUNS_A_BATCH = 200
_OWN = "id", "kind", "database", "schema", "table", "table_id", "started_by", "mode", "outcome", "sources", "pid"
_TIMES = "started_at", "start_uncertain", "ended_at", "ended_at_earliest", "ended_at_latest", "seconds"
_RECORDED = [field.name for field in fields(RunRecord) if field.name != "outcome"]
COLUMNS = *_OWN, *_TIMES, *_RECORDED
_JSON = TypeAdapter(RunView)


def _row(run: RunView) -> list[object]:
    start = (run.started_at, run.start_uncertain) if run.seconds is not None else (None, None)
    between = run.ended_between
    end = (None, between.started_at, between.ended_at) if between else (run.ended_at,) * 3
    times = *start, *end, run.seconds
    values = *(getattr(run, name) for name in _OWN), *times, *(getattr(run.record, name, None) for name in _RECORDED)
    return list(values)


@router.get("/runs/export", **AS_FILE)
async def export_runs(
    _: Viewer, console: TheConsole, server: TheServer, wanted: RunFilter, format: Format = "csv"
) -> StreamingResponse:
    """Every run that matches, newest first. JSON has the list's shape; CSV leaves out the lanes."""

    async def batches() -> AsyncIterator[list[RunView]]:
        last = None
        while found := await console.store.read(runs.ended_before, server.id, wanted, last, _RUNS_A_BATCH):
            yield [view_of(run) for run in await with_known_names(console, server, found)]
            last = found[-1]

    return download("runs", format, batches(), _JSON, COLUMNS, _row)
