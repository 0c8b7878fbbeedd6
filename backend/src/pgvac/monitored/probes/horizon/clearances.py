"""What exactly would a clearance hit, what would be lost, and may this role do it?"""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain import statements as texts
from pgvac.domain.horizon.clearances import OF_BACKENDS, Clearance
from pgvac.domain.problems import Conflict, Forbidden, Invalid, NotFound, Reason
from pgvac.domain.quoting import quoted
from pgvac.domain.words import size, span
from pgvac.monitored import statements
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.same_server import require_same_server
from pgvac.monitored.text import decode_shared

_BACKEND = query("servers/backend")
_SERVER = "SELECT pg_postmaster_start_time() AS started_at, textsend(current_user::text) AS role"
_PREPARED = (
    "SELECT textsend(gid) AS gid, transaction::text AS xid, prepared, statement_timestamp() AS at,"
    " textsend(owner::text) AS role, textsend(database::text) AS database,"
    " owner = current_user OR current_setting('is_superuser')::bool AS own,"
    " pg_has_role(session_user, owner, %(needed)s) AS member FROM pg_prepared_xacts"
)
# From 16 a membership may forbid SET ROLE.
_SET_OPTION_FROM = 160000
_SLOT = (
    "SELECT slot_type, active_pid, restart_lsn::text, textsend(database::text) AS database,"
    " (pg_current_wal_lsn() - restart_lsn)::int8 AS wal_bytes,"
    " (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user) AS allowed"
    " FROM pg_replication_slots WHERE slot_name = %(name)s"
)
_GONE = "It has ended by itself, or someone else was quicker."


class Idle(Conflict):
    """The session is there, but what was in the way has ended."""


@dataclass(frozen=True, kw_only=True)
class ClearanceTarget:
    script: list[bytes]
    database: str | None
    about: str
    query: str | None = None
    loses: str
    confirmation: str
    privilege: str
    obstacle: Reason | None
    identity: object = None
    """What tells it from a namesake, where the statement cannot."""

    @property
    def seen(self) -> str:
        return hashlib.blake2b(repr((self.script[-1], self.identity)).encode(), digest_size=12).hexdigest()


def _text(session: Session, raw: bytes | None) -> str | None:
    return None if raw is None else decode_shared(raw, session.codec)


async def _of_backend(session: Session, wanted: Clearance, me: str) -> ClearanceTarget:
    if not (rows := await session.fetch(_BACKEND, {"pid": wanted.pid})) or wanted.pid == session.pid:
        raise NotFound(f"No process has pid {wanted.pid}.", _GONE)
    row, cancel = rows[0], wanted.action == "cancel"
    if row["started_at"] is None:
        raise Forbidden(
            f"Role {me} cannot see when pid {wanted.pid} started, so it could hit another process.",
            f"GRANT pg_read_all_stats, pg_signal_backend TO {me};",
        )
    if row["type"] not in ("client backend", "autovacuum worker"):
        hint = f"Name its leader, pid {row['leader_pid']}." if row["leader_pid"] else "Use the server's own tools."
        raise Invalid(f"Pid {wanted.pid} is a {row['type']}, and no session or autovacuum.", hint)
    automatic, began_at = row["type"] == "autovacuum worker", row["query_at" if cancel else "transaction_at"]
    if cancel and row["state"] != "active":
        raise Idle(f"Pid {wanted.pid} runs no statement now.", "If it is idle in a transaction, end its session.")
    if began_at is None:
        raise Idle(f"Pid {wanted.pid} is in no transaction now.", "It holds nothing back.")
    sql_text, lasted = _text(session, row["query"]) or "", span((row["at"] - began_at).total_seconds())
    if automatic:
        loses = f"It keeps what it has removed and frozen in {lasted}, but must scan again."
        loses += " It prevents wraparound, so it starts again at once." * sql_text.endswith("wraparound)")
        privilege = "pg_signal_autovacuum_worker" if session.version_num >= 180000 else "Superuser"
    else:
        loses = (
            f"Its statement, of {lasted}, fails"
            if cancel
            else f"Its connection closes. Its transaction, of {lasted}, ends"
        )
        loses += ", and all that its transaction wrote is rolled back." if row["wrote"] else ". It has written nothing."
        privilege = "Superuser" if row["superuser"] else "pg_signal_backend"
    who = "Autovacuum" if automatic else f"Role {_text(session, row['role'])}"
    grant = "Only a superuser may." if privilege == "Superuser" else f"GRANT {privilege} TO {me};"
    return ClearanceTarget(
        script=[texts.signal(wanted.pid or 0, cancel, row["started_at"], began_at).encode()],
        database=None,
        about=f"{who}{f' ({name})' if (name := row['application']) else ''} in database"
        f" {_text(session, row['database'])}, {row['state']}.",
        query=sql_text,
        loses=loses,
        confirmation=f"{'cancel' if cancel else 'end'} {wanted.pid}",
        privilege=privilege,
        obstacle=None if row["allowed"] else Reason(f"Role {me} may not signal pid {wanted.pid}.", grant),
    )


async def _of_prepared(session: Session, wanted: Clearance, me: str) -> ClearanceTarget:
    needed = {"needed": "SET" if session.version_num >= _SET_OPTION_FROM else "MEMBER"}
    rows = [row for row in await session.fetch(_PREPARED, needed) if _text(session, row["gid"]) == wanted.name]
    if not rows:
        raise NotFound(f'There is no prepared transaction "{wanted.name}".', _GONE)
    row, commit = rows[0], wanted.action == "commit_prepared"
    owner, database = _text(session, row["role"]), _text(session, row["database"])
    obstacle = None
    if not row["own"] and (session.pooled or not row["member"]):
        why = "a connection pooler would hand SET ROLE on" if row["member"] else "may not become the role that did"
        obstacle = Reason(f"Role {me} did not prepare it, and {why}.", f"Run it as {owner}.")
    return ClearanceTarget(
        script=statements.finish_prepared(row["gid"], commit, None if row["own"] else row["role"]),
        database=database,
        about=f"Role {owner} prepared it {span((row['at'] - row['prepared']).total_seconds())} ago, in {database}.",
        loses="Its writes become final. If it was rolled back elsewhere, the systems then disagree."
        if commit
        else "Its writes are lost. If it was committed elsewhere, the systems then disagree.",
        confirmation=f"{'commit' if commit else 'roll back'} {row['xid']}",
        privilege=f"Being role {owner}, a member of it, or a superuser",
        obstacle=obstacle,
        identity=row["xid"],
    )


async def _of_slot(session: Session, wanted: Clearance, me: str) -> ClearanceTarget:
    name = wanted.name or ""
    if not name.isascii() or not (rows := await session.fetch(_SLOT, {"name": name})):
        raise NotFound(f'There is no replication slot "{name}".', _GONE)
    [row] = rows
    if row["active_pid"]:
        raise Conflict(f"The slot is in use, by pid {row['active_pid']}.", "Stop its consumer first.")
    kept = f" It keeps {size(row['wal_bytes'])} of WAL." if row["wal_bytes"] else ""
    return ClearanceTarget(
        script=[texts.drop_slot(name, row["restart_lsn"]).encode()],
        database=None,
        about=f"A {row['slot_type']} slot that nothing is reading.{kept}",
        loses="The changes that its consumer has not read are lost to it, and it must be set up anew."
        if row["slot_type"] == "logical"
        else "Its standby may never catch up, and then needs a new base backup.",
        confirmation=f"drop {name}",
        privilege="REPLICATION",
        obstacle=None if row["allowed"] else Reason(f"Role {me} may not drop slots.", f"ALTER ROLE {me} REPLICATION;"),
    )


async def read_aim(session: Session, wanted: Clearance, server_started_at: datetime) -> ClearanceTarget:
    [server] = await session.fetch(_SERVER)
    require_same_server(server["started_at"], server_started_at)
    read = _of_backend if wanted.action in OF_BACKENDS else _of_slot if wanted.action == "drop_slot" else _of_prepared
    return await read(session, wanted, quoted(_text(session, server["role"]) or ""))
