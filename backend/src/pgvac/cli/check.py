"""pgvac check"""

import asyncio
import json
import logging
import tempfile
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pgvac.app import running_console
from pgvac.cli import hosting
from pgvac.cli.terminal import inert
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.problems import Invalid, Problem, Reason
from pgvac.domain.quoting import parse_name
from pgvac.domain.words import plural
from pgvac.services.diagnosis.checks import Checked, check_before_ddl, check_server
from pgvac.settings import Settings

# The exit codes of monitoring plugins, in their order.
_STATUSES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")
_INTERRUPTED = Reason("The check was interrupted.", None)


async def _check(dsn: str, table: str | None, seconds: float, timeout_s: float) -> Checked:
    if not 0 <= seconds < timeout_s:
        raise Invalid("--seconds must be 0 or more, and under --timeout.", "Raise --timeout.")
    name = None if table is None else parse_name(table)
    with tempfile.TemporaryDirectory(prefix="pgvac-") as folder:
        # Not validated from the environment: PGVAC_STORE would lead to a running console's store.
        settings = Settings.model_construct(dsn=[dsn], data_dir=Path(folder))
        async with asyncio.timeout(timeout_s), running_console(settings) as console:
            return await (check_before_ddl(console, *name, seconds) if name else check_server(console, seconds))


def _status(checked: Checked) -> str:
    severities = {finding.severity.upper() for finding in checked.findings}
    return next((s for s in ("CRITICAL", "WARNING") if s in severities), "UNKNOWN" if checked.incomplete else "OK")


def _paragraph(finding: Finding) -> str:
    lines = [*finding.evidence, finding.consequence, f"Fix: {finding.fix}"]
    if finding.sql:
        lines += [f"In database {finding.database}:"] * bool(finding.database) + finding.sql.split("\n")
    return f"{finding.severity}: {inert(finding.title)}\n" + textwrap.indent("\n".join(map(inert, lines)), "  ")


def _text(status: str, checked: Checked, table: str | None) -> str:
    found, gap = checked.findings, checked.incomplete
    unknown = [inert(" ".join(filter(None, (gap.detail, gap.hint))))] if gap else []
    nothing = "no forced vacuum is running or nearly due" if table else "no findings"
    head = f"{plural(len(found), 'finding')}: {inert(found[0].title)}" if found else unknown.pop() if gap else nothing
    # After a bar, a monitoring system expects figures.
    return "\n\n".join(
        [f"{status}: {head.replace('|', '/')}", *map(_paragraph, found), *(f"incomplete: {u}" for u in unknown)]
    )


def check(
    dsn: Annotated[str, typer.Argument(help="A libpq connection string, for a role with pg_monitor.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    before_ddl: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="Ask only whether a forced vacuum is running or nearly due on this table."),
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long to watch, for rates and running vacuums.")] = 4,
    timeout: Annotated[float, typer.Option(help="Seconds after which to give up.")] = 120,
) -> None:
    """Diagnose a server once, with no running console. Exits 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)."""
    logging.getLogger("pgvac").setLevel(logging.ERROR)
    checked = Checked([], _INTERRUPTED)

    async def run() -> None:
        nonlocal checked
        try:
            checked = await _check(dsn, before_ddl, seconds, timeout)
        except Problem as problem:
            checked = Checked([], problem.reason)
        except TimeoutError:
            checked = Checked([], Reason(f"The check did not end within {timeout:g} s.", "Raise --timeout."))

    hosting.run_until_signalled(run())
    status = _status(checked)
    typer.echo(
        json.dumps({"status": status.lower()} | asdict(checked)) if as_json else _text(status, checked, before_ddl)
    )
    raise typer.Exit(_STATUSES.index(status))
