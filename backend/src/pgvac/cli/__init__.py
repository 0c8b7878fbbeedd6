"""The `pgvac` command: a file for each subcommand."""

import logging
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand
from typer.exceptions import TyperException

from pgvac.cli.terminal import print_problem
from pgvac.domain.problems import Problem

COMMANDS = (
    *("serve", "check", "check_swap", "vacuums", "findings", "job", "import_log"),
    *("store", "admin_link", "parse_log", "demo", "openapi"),
)
_STATUS_COMMANDS, _UNKNOWN = ("check", "check_swap", "findings"), 3
"""A monitoring system would read the usual exit codes of a failure, 1 and 2, as a warning and as critical."""


class _StatusCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except TyperException as usage_error:
            usage_error.exit_code = _UNKNOWN
            raise


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"pgvac {version('pgvac')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Monitor and control vacuum on PostgreSQL servers."""


def app_for(command: str) -> typer.Typer:
    """Imports only the command that was asked for, since the console's own code takes seconds to load."""
    # A pretty traceback would print local variables, and with them connection strings.
    app = typer.Typer(callback=_root, no_args_is_help=True, pretty_exceptions_enable=False)
    for name in [name for name in COMMANDS if name == command] or COMMANDS:
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, name):
            app.command(cls=_StatusCommand if name in _STATUS_COMMANDS else None)(getattr(module, name))
        else:
            app.add_typer(module.app, name=name)
    return app


def main() -> None:
    command = "".join(sys.argv[1:2]).replace("-", "_")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    try:
        app_for(command)()
    except Problem as problem:
        print_problem(problem)
        sys.exit(_UNKNOWN if command in _STATUS_COMMANDS else 1)
