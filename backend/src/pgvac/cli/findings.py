"""`pgvac findings`: what a running console has found, as a table and an exit code."""

import json

import typer

from pgvac.cli.remote import DEFAULT_URL, AsJson, ServerName, Url, connect_to_console
from pgvac.cli.terminal import escape_unprintable, print_table
from pgvac.domain.diagnosis.health.health import EXIT_CODES, status_of
from pgvac.domain.problems import Unavailable

_COLUMNS = {"SERVER": "server", "SEVERITY": "severity", "RULE": "rule", "FINDING": "title"}


def findings(server: ServerName = None, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List a console's findings that are not snoozed. Exits 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)."""
    items, incomplete, not_seen, statuses = [], [], [], set()
    with connect_to_console(url) as remote:
        for monitored in remote.servers(server):
            try:
                page = remote.call(f"/servers/{monitored['id']}/findings", snoozed="false")
            except Unavailable as problem:
                incomplete.append(f"{monitored['name']}: {problem}")
                statuses.add("unknown")
                continue
            items += [{"server": monitored["name"]} | finding for finding in page["items"]]
            statuses.add(page["status"])
            not_seen += [{"server": monitored["name"]} | spot for spot in page["not_seen"]]
            if page["incomplete"]:
                incomplete.append(f"{monitored['name']}: {page['incomplete']['detail']}")
    status = status_of(statuses, "unknown" in statuses)
    if as_json:
        lists = {"items": items, "total": len(items), "incomplete": incomplete, "not_seen": not_seen}
        typer.echo(json.dumps({"status": status} | lists))
    else:
        print_table(list(_COLUMNS), [[finding[field] for field in _COLUMNS.values()] for finding in items])
        for reason in incomplete:
            typer.echo(f"incomplete: {escape_unprintable(reason)}", err=True)
        for reason in (f"{spot['server']}: {spot['detail']}" for spot in not_seen):
            if reason not in incomplete:
                typer.echo(f"not seen: {escape_unprintable(reason)}", err=True)
    raise typer.Exit(EXIT_CODES[status])
