"""Printing what came from a server."""

from collections.abc import Sequence

import typer


def inert(text: str) -> str:
    """A name may hold a terminal's escapes, or a line end."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A line for each row, never cut or folded, so that grep and awk can read it."""
    cells = [[inert("-" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
