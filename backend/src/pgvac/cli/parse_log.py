"""`pgvac parse-log`: the vacuums in a server log, with no console and no server."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from pgvac.cli.log_files import LogFile, print_report
from pgvac.domain.encodings import encoding_named
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.logs.pipes import pieces_of
from pgvac.logs.reader import LogOptions, LogReader
from pgvac.logs.times import zone_named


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
    file: LogFile,
    time_zone: Annotated[
        str | None, typer.Option(help="The server's log_timezone, for times in a zone other than UTC.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of the server's databases, such as WIN1251.")] = "UTF8",
) -> None:
    """Print a JSON object for each vacuum in a server log. What was not understood goes to standard error."""
    reader = LogReader(LogOptions(zone_named(time_zone) if time_zone else None, encoding_named(encoding)))
    for batch in reader.batches(pieces_of(file)):
        _print_runs(found.run for found in batch)
        sys.stdout.flush()
    print_report(reader.report)
