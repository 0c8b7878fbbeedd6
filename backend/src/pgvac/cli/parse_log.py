"""`pgvac parse-log`: the vacuums in a server log, with no console and no server."""

import contextlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from pgvac.domain.problems import Invalid
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.logs.reader import LogReader
from pgvac.logs.times import zone_named
from pgvac.logs.unpacking import PIECE_BYTES


def _print_runs(runs: Iterable[LoggedRun]) -> None:
    for run in runs:
        fields = {
            "relation": run.relation,
            "ended_at": run.ended_at and run.ended_at.isoformat(),
            "elapsed_seconds": run.elapsed_seconds,
            "pid": run.pid,
            "started_by": run.started_by,
            "mode": run.mode,
            **{name: value for name, value in vars(run.record).items() if not name.startswith(("cost_", "triggers"))},
            "indexes": [vars(index) for index in run.indexes],
            "unknown_lines": run.unknown_lines,
        }
        sys.stdout.write(json.dumps(fields) + "\n")


def parse_log(
    file: Annotated[
        Path, typer.Argument(help="A stderr, csvlog, jsonlog or syslog file, plain or gzipped; - is stdin.")
    ],
    time_zone: Annotated[
        str | None, typer.Option(help="The server's log_timezone, for times in a zone other than UTC.")
    ] = None,
) -> None:
    """Print a JSON object for each vacuum in a server log. What was not understood goes to standard error."""
    reader = LogReader(zone_named(time_zone) if time_zone else None)
    with contextlib.ExitStack() as stack:
        try:
            source = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
        except OSError as error:
            raise Invalid(f"Cannot read {file}: {error.strerror}.", "Name a log file.") from None
        while data := source.read(PIECE_BYTES):
            _print_runs(reader.feed(data))
    _print_runs(reader.finish())
    report = reader.report
    for trouble in report.troubles:
        times = f" ({trouble.count:,} times)" if trouble.count > 1 else ""
        typer.echo(f"line {trouble.first_line}: {trouble.reason.detail}{times} {trouble.reason.hint}", err=True)
        if trouble.example:
            typer.echo(f"  {json.dumps(trouble.example, ensure_ascii=False)}", err=True)
    if report.troubles and not report.vacuums:
        raise Invalid("No vacuum in this log could be read.")
    if not report.vacuums:
        typer.echo(
            f"The log's {report.lines:,} lines have no vacuum. Set log_autovacuum_min_duration = 0 to log all.",
            err=True,
        )
