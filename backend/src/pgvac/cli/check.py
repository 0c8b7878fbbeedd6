"""`pgvac check`: a diagnosis of one server, by a temporary console with no web server."""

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
from pgvac.cli.terminal import escape_unprintable
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.problems import Invalid, Problem, Reason
from pgvac.domain.quoting import parse_name
from pgvac.domain.words import plural
from pgvac.services.diagnosis.checks import CheckResult, check_before_ddl, check_server
from pgvac.settings import Settings

# These are the exit codes that monitoring systems such as Nagios expect.
_EXIT_CODES = {"OK": 0, "WARNING": 1, "CRITICAL": 2, "UNKNOWN": 3}


async def _run_check(dsn: str, table: str | None, seconds: float, timeout_s: float) -> CheckResult:
    if not 0 <= seconds < timeout_s:
        raise Invalid("--seconds must be 0 or more, and less than --timeout.", "Change one of the two.")
    name = None if table is None else parse_name(table)
    with tempfile.TemporaryDirectory(prefix="pgvac-") as folder:
        # The environment is ignored, because PGVAC_STORE would point at the store of a running console.
        settings = Settings.model_construct(dsn=[dsn], data_dir=Path(folder))
        async with asyncio.timeout(timeout_s), running_console(settings) as console:
            return await (check_before_ddl(console, *name, seconds) if name else check_server(console, seconds))


def _status(result: CheckResult) -> str:
    severities = {finding.severity for finding in result.findings}
    if "critical" in severities:
        return "CRITICAL"
    if "warning" in severities:
        return "WARNING"
    return "UNKNOWN" if result.incomplete else "OK"


def _paragraph(finding: Finding) -> str:
    lines = [*finding.evidence, finding.consequence, f"Fix: {finding.fix}"]
    if finding.sql and finding.database:
        lines.append(f"In database {finding.database}:")
    if finding.sql:
        lines += finding.sql.split("\n")
    body = textwrap.indent("\n".join(map(escape_unprintable, lines)), "  ")
    return f"{finding.severity}: {escape_unprintable(finding.title)}\n{body}"


def _report(status: str, result: CheckResult, table: str | None) -> str:
    findings, reason = result.findings, result.incomplete
    why_incomplete = escape_unprintable(" ".join(filter(None, (reason.detail, reason.hint)))) if reason else None
    paragraphs = [_paragraph(finding) for finding in findings]
    if findings:
        summary = f"{plural(len(findings), 'finding')}: {escape_unprintable(findings[0].title)}"
        if why_incomplete:
            paragraphs.append(f"incomplete: {why_incomplete}")
    elif why_incomplete:
        summary = why_incomplete
    else:
        summary = "no anti-wraparound vacuum is running or nearly due" if table else "no findings"
    # A monitoring system reads whatever follows a "|" as performance data.
    return "\n\n".join([f"{status}: {summary.replace('|', '/')}", *paragraphs])


def check(
    dsn: Annotated[str, typer.Argument(help="A libpq connection string, for a role with pg_monitor.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    before_ddl: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE", help="Check only whether an anti-wraparound vacuum is running or nearly due on this table."
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long to monitor, to measure rates and running vacuums.")] = 4,
    timeout: Annotated[float, typer.Option(help="Give up after this many seconds.")] = 120,
) -> None:
    """Diagnose a server once, with no running console. Exits 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)."""
    logging.getLogger("pgvac").setLevel(logging.ERROR)
    result = CheckResult([], Reason("The check was interrupted.", None))

    async def run() -> None:
        nonlocal result
        try:
            result = await _run_check(dsn, before_ddl, seconds, timeout)
        except Problem as problem:
            result = CheckResult([], problem.reason)
        except TimeoutError:
            result = CheckResult([], Reason(f"The check did not finish within {timeout:g} s.", "Raise --timeout."))

    hosting.run_until_signalled(run())
    status = _status(result)
    if as_json:
        typer.echo(json.dumps({"status": status.lower()} | asdict(result)))
    else:
        typer.echo(_report(status, result, before_ddl))
    raise typer.Exit(_EXIT_CODES[status])
