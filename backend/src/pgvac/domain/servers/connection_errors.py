"""Why a connection failed, and whether waiting can help.

libpq gives no SQLSTATE for a failed connection, so the server's words decide. A server may write them in another
language, so words that are not known here are waited for too, though not as long.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.servers.servers import Server, reached, why_unheard

CHECK_SERVER = "Check that the server is running and can be reached from the console."
PASSING_S, UNKNOWN_S, LASTING_S = 3600.0, 600.0, 7.0
FULL_WAIT_S = 600.0
"""A VACUUM FULL blocks its table, so it does not start long after the time that someone chose."""
Scope = Literal["server", "database"]


@dataclass(frozen=True)
class ConnectionErrorCause:
    hint: str
    patience_s: float
    """How long a job goes on trying."""
    scope: Scope = "server"


NOT_IN_HBA = ConnectionErrorCause("Allow this role and database in the server's pg_hba.conf.", LASTING_S, "database")
_CAUSES = {
    "too many clients|remaining connection slots|no more connections allowed": ConnectionErrorCause(
        "All of max_connections is in use. Wait, end idle sessions, or raise it.", PASSING_S
    ),
    "too many connections for role": ConnectionErrorCause(
        "The role has reached its CONNECTION LIMIT. Wait, or raise it with ALTER ROLE.", PASSING_S
    ),
    "too many connections for database": ConnectionErrorCause(
        "The database has reached its CONNECTION LIMIT. Wait, or raise it with ALTER DATABASE.", PASSING_S, "database"
    ),
    "the database system is": ConnectionErrorCause(
        "The server is starting, stopping or recovering. Wait for it.", PASSING_S
    ),
    "could not fork|out of memory|out of shared memory|too many open files": ConnectionErrorCause(
        "The server's machine is short of memory, processes or files.", PASSING_S
    ),
    "is not currently accepting connections": ConnectionErrorCause(
        "The database is closed. ALTER DATABASE ... ALLOW_CONNECTIONS true opens it.", PASSING_S, "database"
    ),
    "database +does not exist|invalid database": ConnectionErrorCause(
        "The database has been dropped or renamed, or its name is mistyped.", LASTING_S, "database"
    ),
    "permission denied for database": ConnectionErrorCause(
        "Grant this role CONNECT on the database.", LASTING_S, "database"
    ),
    "certificate|private key": ConnectionErrorCause(
        "Check sslrootcert, sslcert and sslkey. They name files on the console's machine.", LASTING_S
    ),
    "authentication failed|no password supplied|role +does not exist|not permitted to log in": ConnectionErrorCause(
        "Check the user name and password, and that the role may log in.", LASTING_S
    ),
    "pg_hba": NOT_IN_HBA,
    "SSL error": ConnectionErrorCause("Check the TLS settings of the connection string and of the server.", UNKNOWN_S),
    "hot standby mode|session is read-only": ConnectionErrorCause(
        "No host in the connection string is a primary. A failover may be under way.", PASSING_S
    ),
    "FATAL": ConnectionErrorCause("The server's log may say more.", UNKNOWN_S, "database"),
}
_NO_ANSWER = ConnectionErrorCause(CHECK_SERVER, UNKNOWN_S)
# A role may be called "password", and a database "too many clients".
_NAME = re.compile(r'"[^"]*"')
_ATTEMPT = re.compile(r"^- host: .*?hostaddr: \S+: ")
_PREFIXES = ("connection failed: ", "connection is bad: ")


class NoConnection(Unavailable):
    def __init__(self, detail: str, cause: ConnectionErrorCause) -> None:
        super().__init__(detail, cause.hint)
        self.cause = cause

    @property
    def answered(self) -> bool:
        """Something is listening, and refused."""
        return self.cause != _NO_ANSWER


def sentence(said: str) -> str:
    """The first line of a driver's error, ready for a hint to follow it."""
    line = _ATTEMPT.sub("", said.strip().partition("\n")[0])
    for prefix in _PREFIXES:
        line = line.removeprefix(prefix)
    line = " ".join(line.split())
    return line if line.endswith((".", "?")) else f"{line}."


def why_no_connection(said: str) -> NoConnection:
    """Of several hosts, the one that is down or a standby has the least to tell."""
    for words, cause in _CAUSES.items():
        for line in said.splitlines():
            if re.search(words, _NAME.sub("", line), re.IGNORECASE):
                return NoConnection(sentence(line), cause)
    return NoConnection(sentence(said), _NO_ANSWER)


def why_jobs_wait(server: Server, now: datetime) -> Reason | None:
    if unheard := why_unheard(server, now):
        return unheard
    return Reason("It is a standby.", "Its jobs start if it is promoted.") if reached(server).standby else None


def waiting_for(reason: Reason) -> Reason:
    """The driver's account of the address would bury the server's own words."""
    return Reason(f"Waiting for the server: {reason.detail.rpartition('FATAL: ')[2]}", reason.hint)
