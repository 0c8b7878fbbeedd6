"""Quotes names and text for SQL and psql, and reads a quoted table name."""

import re

from pgvac.domain.problems import Invalid

_PART = r'"(?:[^"]|"")+"|[^".\s]+'
_NAME = re.compile(rf"(?:({_PART})\.)?({_PART})")


def _identifier(part: str) -> str:
    """As SQL reads it: only ASCII letters fold."""
    return part[1:-1].replace('""', '"') if part.startswith('"') else part.encode().lower().decode()


def parse_name(name: str) -> tuple[str | None, str]:
    if not (match := _NAME.fullmatch(name)):
        raise Invalid(f"{name} is not a table's name.", "Write table or schema.table, quoted as in SQL.")
    return match[1] and _identifier(match[1]), _identifier(match[2])


def quoted(name: str) -> str:
    """For SQL that is only shown."""
    return '"' + name.replace('"', '""') + '"'


def sql_name(*parts: str) -> str:
    """For SQL that is only shown."""
    return ".".join(map(quoted, parts))


def sql_text(text: str) -> str:
    """On one line, so that it is safe in a comment too, and the same whatever standard_conforming_strings is."""
    plain = text.replace("'", "''")
    escaped = plain.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    return f"'{plain}'" if escaped == plain else f"E'{escaped}'"


def psql_connect(database: str) -> str:
    """As a connection string, since psql would take some names for one. It reads escapes within single quotes."""
    conninfo = "dbname='{}'".format(database.replace("\\", "\\\\").replace("'", "\\'"))
    escaped = conninfo.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n").replace("\r", "\\r")
    plain = database.isascii() and database.isidentifier() and database.islower()
    return f"\\connect {database}" if plain else f"\\connect -reuse-previous=on '{escaped}'"
