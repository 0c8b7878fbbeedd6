"""pgvac findings"""

import json

import typer

from pgvac.cli.remote import DEFAULT_URL, NO_ANSWER, AsJson, ServerName, Url, reaching
from pgvac.cli.terminal import inert, print_table
from pgvac.domain.problems import Unavailable


def findings(server: ServerName = None, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List a console's findings that are not snoozed. Exits 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)."""
    found, gaps = [], []
    with reaching(url) as remote:
        for one in remote.servers(server):
            try:
                page = remote.call(f"/servers/{one['id']}/findings", snoozed="false")
            except Unavailable as problem:
                gaps.append(f"{one['name']}: {problem}")
                continue
            found += [{"server": one["name"]} | finding for finding in page["items"]]
            gaps += [f"{one['name']}: {page['incomplete']['detail']}"] if page["incomplete"] else []
    if as_json:
        typer.echo(json.dumps({"items": found, "total": len(found), "incomplete": gaps}))
    else:
        print_table(
            ["SERVER", "SEVERITY", "RULE", "FINDING"],
            [[f["server"], f["severity"], f["rule"], f["title"]] for f in found],
        )
        for gap in gaps:
            typer.echo(f"incomplete: {inert(gap)}", err=True)
    severities = {finding["severity"] for finding in found}
    raise typer.Exit(2 if "critical" in severities else 1 if "warning" in severities else NO_ANSWER if gaps else 0)
