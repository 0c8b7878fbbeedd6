"""Makes a temporary change, or those of a batch, permanent. Nothing is sent to the server."""

from pgvac.domain.changes.changes import Change
from pgvac.domain.changes.expiry import summary_of_keeping
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.changes import changes


async def keep_change(console: Console, change: Change, actor: str) -> Change:
    """The audit row has the change's table, so that it is listed with that table's other changes."""

    def audit_row(kept: Change) -> Change:
        summary, note = summary_of_keeping([kept]), f"That change has the id {kept.id}."
        return audit.new_row(
            kept.server_id, "console", actor, summary, note=note, table=kept.table, database=kept.database
        )

    return await audit.write(console, change.server_id, actor, audit_row, changes.keep, change.id, now())


async def keep_batch(console: Console, server_id: str, batch_id: str, actor: str) -> list[Change]:
    def audit_row(kept: list[Change]) -> Change:
        note = f"That batch has the id {batch_id}."
        return audit.new_row(server_id, "console", actor, summary_of_keeping(kept), note=note)

    return await audit.write(console, server_id, actor, audit_row, changes.keep_batch, server_id, batch_id, now())
