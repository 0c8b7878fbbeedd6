"""`pgvac check-swap`: what would break if a server were restarted with other binaries."""

import asyncio
import json
import subprocess
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
import webencodings

from pgvac.cli.terminal import escape_unprintable
from pgvac.domain.problems import Invalid
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.outcome import SwapCheck
from pgvac.domain.words import plural
from pgvac.monitored.login import Login
from pgvac.services.servers import swap

_DESCRIBE = Path(__file__).with_name("pgvac-describe-binaries")
_SAME_FOLDERS = "The new server must see the same folders and files, such as tablespaces and certificates."
_WOULD_BREAK, _UNKNOWN = 1, 3


def _description(paths: list[Path]) -> bytes:
    if paths[0].is_dir() or all(path.suffix == ".deb" for path in paths):
        described = subprocess.run(["bash", _DESCRIBE, *(path.absolute() for path in paths)], capture_output=True)
        if described.returncode:
            detail, _, hint = described.stderr.decode(errors="replace").strip().partition("\n")
            raise Invalid(detail, " ".join(hint.split()))
        return described.stdout
    with paths[0].open("rb") as file:
        return file.read(swap.MAX_DESCRIPTION_BYTES)


def _binaries(paths: list[Path]) -> Binaries:
    if len(paths) > 1 and not all(path.suffix == ".deb" for path in paths):
        raise Invalid("Only packages can be given several at a time.", "Name one folder or description, or .deb files.")
    return swap.parse_description(webencodings.decode(_description(paths), "utf-8")[0])


def _report(check: SwapCheck) -> str:
    swapping = f"from {check.running_version} to {'patched' if check.new_is_patched else 'stock'} {check.new_version}"
    if check.items:
        paragraphs = [[f"NOT SAFE: {plural(check.total, 'thing')} would break in a swap {swapping}."]]
    elif check.unchecked:
        paragraphs = [[f"UNKNOWN: pgvac found nothing against a swap {swapping}, but could not check everything."]]
    else:
        paragraphs = [[f"SAFE: nothing would break in a swap {swapping}.", _SAME_FOLDERS]]
    for item in check.items:
        place = f" in database {item.database}" if item.database else ""
        paragraphs.append([f"{item.kind.replace('_', ' ')}{place}: {item.detail}", f"  {item.hint}"])
    for reason in check.unchecked:
        paragraphs.append([f"not checked: {reason.detail}", *([f"  {reason.hint}"] if reason.hint else [])])
    return "\n\n".join("\n".join(map(escape_unprintable, lines)) for lines in paragraphs)


def check_swap(
    dsn: Annotated[str, typer.Argument(help="A libpq connection string of the running server, for a superuser.")],
    binaries: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            help="The new binaries: a bin folder or .deb files on the server's host, or a file that"
            " pgvac-describe-binaries printed.",
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List what other binaries would break in a server. Exits 0 (safe), 1 (not safe) or 3 (unknown)."""
    check = asyncio.run(swap.check(Login(dsn), _binaries(binaries)))
    typer.echo(json.dumps(asdict(check), default=datetime.isoformat) if as_json else _report(check))
    raise typer.Exit(0 if check.safe else _WOULD_BREAK if check.items else _UNKNOWN)
