"""Quotes names and text for SQL and psql, and parses a quoted table name."""

import re

from pgvac.domain.problems import Invalid

RAW_CODEC = "latin-1"
"""It maps bytes to characters one to one. No server encoding hides a quote inside a multibyte character."""
_IDENTIFIER = r'"(?:[^"]|"")+"|[^".\s]+'
_TABLE_NAME = re.compile(rf"(?:({_IDENTIFIER})\.)?({_IDENTIFIER})")


def _unquoted(identifier: str) -> str:
    """PostgreSQL folds only the ASCII letters of an unquoted identifier."""
    return identifier[1:-1].replace('""', '"') if identifier.startswith('"') else identifier.encode().lower().decode()


def parse_name(name: str) -> tuple[str | None, str]:
    """Returns the schema, if one is given, and the table."""
    if not (match := _TABLE_NAME.fullmatch(name)):
        raise Invalid(f"{name} is not a table's name.", "Write table or schema.table, quoted as in SQL.")
    return match[1] and _unquoted(match[1]), _unquoted(match[2])


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_name(*parts: str) -> str:
    """Quotes a decoded name for display. Decoding may have replaced bytes, so use `raw_sql_name` for SQL to send."""
    return ".".join(map(quoted, parts))


def raw_sql_name(*parts: bytes) -> str:
    """Quotes a name exactly as the catalog has it, valid text or not. `statements.encoded` restores its bytes."""
    return sql_name(*(part.decode(RAW_CODEC) for part in parts))


def sql_text(text: str) -> str:
    """Returns a one-line literal, which is safe in a comment and does not depend on standard_conforming_strings."""
    plain = text.replace("'", "''")
    escaped = plain.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    return f"'{plain}'" if escaped == plain else f"E'{escaped}'"


def conninfo_for(database: str) -> str:
    """PostgreSQL's client programs take some database names for connection strings, unless they are inside one."""
    return "dbname='{}'".format(database.replace("\\", "\\\\").replace("'", "\\'"))


def psql_connect(database: str) -> str:
    if database.isascii() and database.isidentifier() and database.islower():
        return f"\\connect {database}"
    # psql reads backslash escapes within single quotes.
    escaped = conninfo_for(database).replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n").replace("\r", "\\r")
    return f"\\connect -reuse-previous=on '{escaped}'"
