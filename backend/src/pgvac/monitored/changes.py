"""Sends changes to reloptions and to the server's settings, and checks that they did what was meant."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.changes.changes import ChunkChange
from pgvac.domain.changes.chunks import Chunk
from pgvac.domain.jobs.verbose_output import LOCK_NOT_AVAILABLE
from pgvac.domain.problems import Conflict, Forbidden, Reason, Unavailable
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.reloptions import Edits, only_changes
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored import statements
from pgvac.monitored.commands import INSUFFICIENT_PRIVILEGE
from pgvac.monitored.connection import Refused, Session
from pgvac.monitored.probes.changes.chunks import read_chunks
from pgvac.monitored.probes.tables.target import Target, read_target


@dataclass(frozen=True)
class OptionsPlan:
    target: Target
    edits: Edits
    """Only the values that differ."""
    chunks: Sequence[Chunk] = ()
    chunk_changes: tuple[ChunkChange, ...] = ()

    @property
    def before(self) -> Edits:
        return {name: self.target.options.get(name) for name in self.edits}

    @property
    def table_ids(self) -> list[str]:
        return [self.target.ref.id, *(chunk.ref.id for chunk in self.chunks)]

    @property
    def script(self) -> list[bytes]:
        """The table's statement overwrites its chunks' values, so those that should differ are set after it."""
        if not self.edits:
            return []
        script = [statements.alter_options(self.target.raw_name, self.target.relkind == "m", self.edits)]
        names = {chunk.ref.id: chunk.raw_name for chunk in self.chunks}
        for chunk in self.chunk_changes:
            if own := {name: text for name, text in chunk.after.items() if text != self.edits[name]}:
                script.append(statements.alter_options(names[chunk.table.id], False, own))
        return script


def why_not_owner(target: Target) -> Reason | None:
    if target.owned:
        return target.schema_obstacle
    return Reason(f'Role "{target.role}" does not own this table.', "Give pgvac an action role that owns the table.")


async def _require_values(session: Session, plan: OptionsPlan, server: Capabilities, changed: bool) -> None:
    ref, expected = plan.target.ref, plan.edits if changed else plan.before
    _require(ref.name, (await read_target(session, ref, server)).options, expected)
    own = {chunk.table.id: chunk.after if changed else chunk.before for chunk in plan.chunk_changes}
    for chunk in await read_chunks(session, TableKey.parse(ref.id)):
        _require(chunk.ref.name, chunk.options, own.get(chunk.ref.id, chunk.fitting(expected)))


async def change_options(session: Session, plan: OptionsPlan, lock_timeout_ms: int, server: Capabilities) -> None:
    """All or nothing, and only if the table, its chunks and those options are still as the plan has them."""
    # Asked first, since a refusal is an error in the server's log.
    if barred := why_not_owner(plan.target):
        raise Forbidden(barred.detail, barred.hint)
    patience_s = lock_timeout_ms / 1000 * 2 + 10
    try:
        async with session.transaction():
            await session.execute(b"SET LOCAL transaction_read_only = off")
            await session.execute(b"SET LOCAL lock_timeout = %d" % lock_timeout_ms)
            if plan.target.relkind != "m":  # LOCK TABLE refuses a materialized view.
                for name in (plan.target.raw_name, *(chunk.raw_name for chunk in plan.chunks)):
                    await session.execute(statements.lock_for_options(name), patience_s)
            await _require_values(session, plan, server, changed=False)
            for statement in plan.script:
                await session.execute(statement, patience_s)
            await _require_values(session, plan, server, changed=True)
    except Refused as error:
        if error.sqlstate == LOCK_NOT_AVAILABLE:
            raise Conflict(
                f"Gave up after waiting {lock_timeout_ms} ms for the table's lock. Nothing was changed.",
                "A vacuum or a schema change holds it. Try again later, or allow the change to cancel autovacuum.",
            ) from None
        if error.sqlstate == INSUFFICIENT_PRIVILEGE:
            raise Forbidden(error.reason.detail, "Give pgvac an action role that owns the table.") from None
        raise


def _require(table: str, found: dict[str, str], expected: Edits) -> None:
    for name, text in only_changes(expected, found).items():
        raise Conflict(
            f"{name} of {table} is {found.get(name, 'unset')}, not {text or 'unset'}. Nothing was changed.",
            "Someone else is changing this table. Look at its settings again.",
        )


async def alter_system(session: Session, edits: Edits) -> None:
    """ALTER SYSTEM cannot be rolled back, so a failure after the first statement leaves the outcome open."""
    for position, statement in enumerate(statements.alter_system(edits)):
        try:
            await session.execute(statement)
        except Refused as error:
            if position == 0:
                raise
            raise Unavailable(
                f"Part of the change was written, and then: {error}", "See postgresql.auto.conf."
            ) from None
