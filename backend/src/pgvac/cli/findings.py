"""`pgvac findings`: what a running console has found, as a table and an exit code."""

import json

import typer

from pgvac.cli.remote import DEFAULT_URL, EXIT_NO_ANSWER, AsJson, ServerName, Url, connect_to_console
from pgvac.cli.terminal import escape_unprintable, print_table
from pgvac.domain.problems import Unavailable

_COLUMNS = {"SERVER": "server", "SEVERITY": "severity", "RULE": "rule", "FINDING": "title"}


def findings(server: ServerName = None, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List a console's findings that are not snoozed. Exits 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)."""
    items, incomplete = [], []
    with connect_to_console(url) as remote:
        for monitored in remote.servers(server):
            try:
                page = remote.call(f"/servers/{monitored['id']}/findings", snoozed="false")
            except Unavailable as problem:
                incomplete.append(f"{monitored['name']}: {problem}")
                continue
            items += [{"server": monitored["name"]} | finding for finding in page["items"]]
            if page["incomplete"]:
                incomplete.append(f"{monitored['name']}: {page['incomplete']['detail']}")
    if as_json:
        typer.echo(json.dumps({"items": items, "total": len(items), "incomplete": incomplete}))
    else:
        print_table(list(_COLUMNS), [[finding[field] for field in _COLUMNS.values()] for finding in items])
        for reason in incomplete:
            typer.echo(f"incomplete: {escape_unprintable(reason)}", err=True)
    severities = {finding["severity"] for finding in items}
    if "critical" in severities:
        raise typer.Exit(2)
    if "warning" in severities:
        raise typer.Exit(1)
    raise typer.Exit(EXIT_NO_ANSWER if incomplete else 0)
