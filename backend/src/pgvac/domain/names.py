"""A table's name as it is typed in SQL."""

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
