"""Streams a list as a CSV or JSON file, batch by batch."""

import csv
import io
import re
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar

from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

T = TypeVar("T")
Format = Literal["csv", "json"]
AS_FILE: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {"text/csv": {}, "application/json": {}}}},
}
# A spreadsheet would evaluate a name that begins like a formula. Some start a new cell at a semicolon or a tab.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@'])")


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, tuple):
        return " ".join(value)
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def download(
    name: str,
    format: Format,
    batches: AsyncIterator[Sequence[T]],
    shape: TypeAdapter[T],
    heading: Sequence[str],
    row_of: Callable[[T], Iterable[object]],
) -> StreamingResponse:
    async def as_csv() -> AsyncIterator[bytes]:
        yield "\N{BYTE ORDER MARK}".encode() + _csv([heading])
        async for batch in batches:
            yield _csv(map(row_of, batch))

    async def as_json() -> AsyncIterator[bytes]:
        yield b'{"items":['
        total = 0
        async for batch in batches:
            yield (b"," if total else b"") + b",".join(map(shape.dump_json, batch))
            total += len(batch)
        yield b'],"total":%d}' % total

    content, media_type = (as_csv(), "text/csv") if format == "csv" else (as_json(), "application/json")
    headers = {"Content-Disposition": f'attachment; filename="pgvac-{name}.{format}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)
