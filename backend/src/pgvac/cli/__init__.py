"""The `pgvac` command: a file for each subcommand."""

import logging
import sys

import typer

from pgvac.cli import admin_link, check, demo, findings, job, openapi, parse_log, serve, vacuums
from pgvac.domain.problems import Problem

# A pretty traceback would print local variables, and with them connection strings.
app = typer.Typer(
    help="Watch and control vacuum on PostgreSQL servers.", no_args_is_help=True, pretty_exceptions_enable=False
)
app.command()(serve.serve)
app.command()(check.check)
app.command()(vacuums.vacuums)
app.command()(findings.findings)
app.add_typer(job.app, name="job")
app.command()(admin_link.admin_link)
app.command()(parse_log.parse_log)
app.command()(demo.demo)
app.command()(openapi.openapi)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    try:
        app()
    except Problem as problem:
        typer.echo(f"error: {problem.reason.detail}", err=True)
        if problem.reason.hint:
            typer.echo(f"hint: {problem.reason.hint}", err=True)
        sys.exit(1)
