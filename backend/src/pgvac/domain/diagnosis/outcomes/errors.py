"""What a finding may say of a run's error, and what the error means.

An ANALYZE evaluates index expressions, so its error can quote a row. Findings reach viewers and alert receivers, and so
they quote only errors that are about files, pages or resources.
"""

import re

from pgvac.domain.runs.records import RunRecord

# Insufficient resources, and errors outside PostgreSQL.
_SERVER_WIDE_CLASSES = "53", "58"
_DAMAGE_SQLSTATES = "XX001", "XX002"
# A log may have no SQLSTATEs.
_DAMAGE = re.compile(
    r"invalid page in block|could not read block|(?:found|uncommitted) (?:xmin|xmax|multixact)|failed to re-find"
    r'|right sibling|index ".*" contains (?:unexpected zero|corrupted) page|could not access status of transaction'
)
_HARMLESS = re.compile(
    r"could not (?:open|write|extend|truncate|resize|obtain) |out of (?:shared )?memory|permission denied for"
    r"|division by zero$"
)


def is_server_wide(sqlstate: str | None) -> bool:
    """Tells whether one cause, such as a full disk, is likely behind every table's error of this kind."""
    return (sqlstate or "").startswith(_SERVER_WIDE_CLASSES)


def is_damage(record: RunRecord) -> bool:
    return record.sqlstate in _DAMAGE_SQLSTATES or bool(_DAMAGE.match(record.reason or ""))


def quotable(record: RunRecord) -> str:
    message, code = record.reason or "", f" (SQLSTATE {record.sqlstate})" if record.sqlstate else ""
    if message and (is_damage(record) or is_server_wide(record.sqlstate) or _HARMLESS.match(message)):
        return message + code
    return f"see the run on the Runs screen, since its message may quote a row{code}"
