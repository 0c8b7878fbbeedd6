"""Sends changes to reloptions and to the server's settings, and checks that they did what was planned."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain import statements
from pgvac.domain.changes.changes import ChunkChange
from pgvac.domain.changes.chunks import Chunk
from pgvac.domain.jobs.verbose_output import LOCK_NOT_AVAILABLE
from pgvac.domain.problems import Conflict, Forbidden, Reason, Unavailable
from pgvac.domain.quoting import raw_sql_name
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.reloptions import differing_in_text
from pgvac.domain.settings.values import Edits, display_texts
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.commands import INSUFFICIENT_PRIVILEGE
from pgvac.monitored.connection import ServerError, Session
from pgvac.monitored.probes.changes.chunks import read_chunks
from pgvac.monitored.probes.tables.target import Target, read_target

_NEEDS_OWNER = "Give pgvac an action role that owns the table."


@dataclass(frozen=True)
class ReloptionPlan:
    target: Target
    edits: Edits
    """These are only the values that differ from the table's."""
    chunks: Sequence[Chunk] = ()
    chunk_changes: tuple[ChunkChange, ...] = ()

    @property
    def before(self) -> Edits:
        return {name: self.target.options.get(name) for name in self.edits}

    @property
    def locked_table_ids(self) -> list[str]:
        return [self.target.ref.id, *(chunk.ref.id for chunk in self.chunks)]

    @property
    def script(self) -> list[bytes]:
        """The hypertable's statement overwrites its chunks' values, so chunks that should differ are set after it."""
        if not self.edits:
            return []
        script = [statements.alter_options(raw_sql_name(*self.target.raw_name), self.target.relkind == "m", self.edits)]
        chunk_names = {chunk.ref.id: raw_sql_name(*chunk.raw_name) for chunk in self.chunks}
        for chunk in self.chunk_changes:
            if chunk_edits := {name: text for name, text in chunk.after.items() if text != self.edits[name]}:
                script.append(statements.alter_options(chunk_names[chunk.table.id], False, chunk_edits))
        return statements.encoded(*script)


def why_not_owner(target: Target) -> Reason | None:
    if target.owned:
        return target.schema_obstacle
    return Reason(f'Role "{target.role}" does not own this table.', _NEEDS_OWNER)


def require_owner(target: Target) -> None:
    """Checking first keeps a "permission denied" error out of the server's log."""
    if reason := why_not_owner(target):
        raise Forbidden(reason.detail, reason.hint)


def _require_options(table_name: str, actual: dict[str, str], expected: Edits) -> None:
    for name, text in differing_in_text(expected, actual).items():
        raise Conflict(
            f"{name} of {table_name} is {actual.get(name, 'unset')}, not {text or 'unset'}. Nothing was changed.",
            "Someone else is changing this table. Look at its settings again.",
        )


async def _require_as_planned(session: Session, plan: ReloptionPlan, capabilities: Capabilities, sent: bool) -> None:
    ref, expected = plan.target.ref, plan.edits if sent else plan.before
    _require_options(ref.name, (await read_target(session, ref, capabilities)).options, expected)
    expected_by_chunk = {chunk.table.id: chunk.after if sent else chunk.before for chunk in plan.chunk_changes}
    for chunk in await read_chunks(session, TableKey.parse(ref.id)):
        _require_options(chunk.ref.name, chunk.options, expected_by_chunk.get(chunk.ref.id, chunk.applicable(expected)))


async def alter_reloptions(
    session: Session, plan: ReloptionPlan, lock_timeout_ms: int, capabilities: Capabilities
) -> None:
    """Runs the plan in one transaction, and only if the table and its chunks still have the values that it read."""
    require_owner(plan.target)
    statement_timeout_s = lock_timeout_ms / 1000 * 2 + 10
    try:
        async with session.transaction():
            await session.execute(b"SET LOCAL transaction_read_only = off")
            await session.execute(b"SET LOCAL lock_timeout = %d" % lock_timeout_ms)
            if plan.target.relkind != "m":  # LOCK TABLE refuses a materialized view.
                for raw_name in (plan.target.raw_name, *(chunk.raw_name for chunk in plan.chunks)):
                    [lock] = statements.encoded(statements.lock_for_options(raw_sql_name(*raw_name)))
                    await session.execute(lock, statement_timeout_s)
            await _require_as_planned(session, plan, capabilities, sent=False)
            for statement in plan.script:
                await session.execute(statement, statement_timeout_s)
            await _require_as_planned(session, plan, capabilities, sent=True)
    except ServerError as error:
        if error.sqlstate == LOCK_NOT_AVAILABLE:
            raise Conflict(
                f"pgvac gave up after waiting {lock_timeout_ms} ms for the table's lock. Nothing was changed.",
                "A vacuum or a schema change holds the lock. Try later, or allow the change to cancel autovacuum.",
            ) from None
        if error.sqlstate == INSUFFICIENT_PRIVILEGE:
            raise Forbidden(error.reason.detail, _NEEDS_OWNER) from None
        raise


def alter_system_statements(edits: Edits) -> list[str]:
    """Values are sent with their units, so that postgresql.auto.conf reads as a DBA would have written it."""
    return statements.alter_system(display_texts(edits))


async def alter_system(session: Session, edits: Edits) -> None:
    """Writes the edits and reloads. ALTER SYSTEM cannot be rolled back, so a later failure leaves the outcome open."""
    for position, statement in enumerate(statements.encoded(*alter_system_statements(edits))):
        try:
            await session.execute(statement)
        except ServerError as error:
            if position == 0:
                raise
            raise Unavailable(
                f"Part of the change was written before this error: {error}", "Check postgresql.auto.conf."
            ) from None
