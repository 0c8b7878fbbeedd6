"""Ended runs as a file."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import fields
from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from pgvac.api.callers import TheConsole, TheServer, Viewer
from pgvac.api.run_filter import RunFilter
from pgvac.api.run_view import RunView, view_of, with_known_names
from pgvac.domain.records import Record
from pgvac.store import runs

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_RUNS_A_BATCH = 200
_OWN = "id", "kind", "database", "schema", "table", "table_id", "started_by", "mode", "outcome", "sources", "pid"
_TIMES = "started_at", "start_uncertain", "ended_at", "ended_at_earliest", "ended_at_latest", "seconds"
# A spreadsheet would run a name that begins like a formula. Some begin a new cell at a semicolon or a tab.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@'])")
_RECORDED = [field.name for field in fields(Record) if field.name != "outcome"]
_JSON = TypeAdapter(RunView)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, tuple):
        return " ".join(value)
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _row(run: RunView) -> list[object]:
    start = (run.started_at, run.start_uncertain) if run.seconds is not None else (None, None)
    between = run.ended_between
    end = (None, between.started_at, between.ended_at) if between else (run.ended_at,) * 3
    times = *start, *end, run.seconds
    values = *(getattr(run, name) for name in _OWN), *times, *(getattr(run.record, name, None) for name in _RECORDED)
    return [_cell(value) for value in values]


@router.get(
    "/runs/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}, "application/json": {}}}},
)
async def export_runs(
    _: Viewer, console: TheConsole, server: TheServer, wanted: RunFilter, format: Literal["csv", "json"] = "csv"
) -> StreamingResponse:
    """Every run that matches, newest first. JSON has the list's shape; CSV leaves out the lanes."""

    async def content() -> AsyncIterator[bytes]:
        yield (
            "\N{BYTE ORDER MARK}".encode() + _csv([(*_OWN, *_TIMES, *_RECORDED)]) if format == "csv" else b'{"items":['
        )
        last, total = None, 0
        while found := await console.store.read(runs.ended_before, server.id, wanted, last, _RUNS_A_BATCH):
            views = [view_of(run) for run in await with_known_names(console, server, found)]
            yield (
                _csv(map(_row, views))
                if format == "csv"
                else b"," * bool(total) + b",".join(map(_JSON.dump_json, views))
            )
            last, total = found[-1], total + len(found)
        if format == "json":
            yield b'],"total":%d}' % total

    media_type = "text/csv" if format == "csv" else "application/json"
    headers = {"Content-Disposition": f'attachment; filename="pgvac-runs.{format}"'}
    return StreamingResponse(content(), media_type=media_type, headers=headers)
