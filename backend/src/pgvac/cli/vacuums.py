"""`pgvac vacuums`: the vacuums that a running console sees."""

import json
from typing import Any

import typer

from pgvac.cli.remote import DEFAULT_URL, EXIT_NO_ANSWER, AsJson, ServerName, Url, connect_to_console
from pgvac.cli.terminal import escape_unprintable, print_table
from pgvac.domain.words import duration


def _row(run: dict[str, Any]) -> list[object]:
    table = f"{run['schema']}.{run['table']}" if run["table"] else run["table_id"]
    done = run["estimate"] and f"{run['estimate']['share']:.0%}"
    left = run["remaining_seconds"] and duration(run["remaining_seconds"]["likely"])
    if stall := run.get("stall"):
        left = f"stalled for {duration(stall['seconds'])}"
    return [run["server"], run["pid"], run["database"], table, len(run["workers"]), done, left, run["phase"]]


def vacuums(server: ServerName = None, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the running vacuums that a console sees. Exits 3 if it cannot tell for some server."""
    with connect_to_console(url) as remote:
        pages = [(listed["name"], remote.call(f"/servers/{listed['id']}/vacuums")) for listed in remote.servers(server)]
    running = [{"server": name} | run for name, page in pages for run in page["items"]]
    warnings = [f"{name}: {page['incomplete']['detail']}" for name, page in pages if page["incomplete"]]
    if as_json:
        typer.echo(json.dumps({"items": running, "total": len(running), "incomplete": warnings}))
    else:
        print_table(
            ["SERVER", "PID", "DATABASE", "TABLE", "WORKERS", "DONE", "LEFT", "PHASE"], list(map(_row, running))
        )
        for warning in warnings:
            typer.echo(f"incomplete: {escape_unprintable(warning)}", err=True)
    raise typer.Exit(EXIT_NO_ANSWER if warnings else 0)
