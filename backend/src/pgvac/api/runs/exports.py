"""Exports ended runs as a CSV or JSON file."""

from collections.abc import AsyncIterator
from dataclasses import fields

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.downloads import AS_FILE, Format, download
from pgvac.api.runs.run_filter import RunFilter
from pgvac.api.runs.run_view import RunView, run_view, with_known_names
from pgvac.domain.runs.records import RunRecord
from pgvac.store.runs import runs

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_RUNS_PER_BATCH = 200
_RUN_COLUMNS = (
    "id",
    "kind",
    "database",
    "schema",
    "table",
    "table_id",
    "started_by",
    "mode",
    "outcome",
    "sources",
    "pid",
)
_TIME_COLUMNS = "started_at", "start_uncertain", "ended_at", "ended_at_earliest", "ended_at_latest", "seconds"
_RECORD_COLUMNS = [field.name for field in fields(RunRecord) if field.name != "outcome"]
COLUMNS = *_RUN_COLUMNS, *_TIME_COLUMNS, *_RECORD_COLUMNS
_JSON = TypeAdapter(RunView)


def _csv_row(run: RunView) -> list[object]:
    start = (run.started_at, run.start_uncertain) if run.seconds is not None else (None, None)
    between = run.ended_between
    end = (None, between.started_at, between.ended_at) if between else (run.ended_at,) * 3
    recorded = (getattr(run.record, name, None) for name in _RECORD_COLUMNS)
    return [*(getattr(run, name) for name in _RUN_COLUMNS), *start, *end, run.seconds, *recorded]


@router.get("/runs/export", **AS_FILE)
async def export_runs(
    _: Viewer, console: TheConsole, server: TheServer, filters: RunFilter, format: Format = "csv"
) -> StreamingResponse:
    """Exports every run that matches, newest first. JSON has the same shape as the list, and CSV has no lanes."""

    async def batches() -> AsyncIterator[list[RunView]]:
        last = None
        while batch := await console.store.read(runs.ended_before, server.id, filters, last, _RUNS_PER_BATCH):
            yield [run_view(run) for run in await with_known_names(console, server, batch)]
            last = batch[-1]

    return download("runs", format, batches(), _JSON, COLUMNS, _csv_row)
