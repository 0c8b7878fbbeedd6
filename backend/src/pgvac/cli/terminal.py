"""Prints text that came from a server, without letting it control the terminal."""

from collections.abc import Sequence

import typer

from pgvac.domain.problems import Problem


def escape_unprintable(text: str) -> str:
    """Escapes unprintable characters, since a name may hold a terminal's escape sequence or a line break."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_problem(problem: Problem) -> None:
    for label, text in (("error", problem.reason.detail), ("hint", problem.reason.hint)):
        if text:
            typer.echo(f"{label}: {escape_unprintable(text)}", err=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints one line for each row, never cut or wrapped, so that grep and awk can read it."""
    cells = [[escape_unprintable("-" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
