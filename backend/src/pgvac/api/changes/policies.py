"""Routes for policies, which keep reloptions in force on a selection of tables."""

from dataclasses import dataclass, replace

from fastapi import APIRouter

from pgvac.api.changes.reloptions import ReloptionEdits
from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Name, Page
from pgvac.api.tables.selections import SelectionBody
from pgvac.domain.changes.changes import summary_of
from pgvac.domain.changes.policies import Policy
from pgvac.domain.configuration import require_editable
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings.validation import validate_reloptions
from pgvac.domain.tables.selections import ChosenTables
from pgvac.services import audit
from pgvac.services.changes.reloptions import stored_settings
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.store.changes import policies
from pgvac.store.tables import selections, tables

router = APIRouter(prefix="/servers/{server_id}/policies", tags=["policies"])


class PolicyBody(ReloptionEdits):
    name: Name
    selection: SelectionBody
    enforce: bool = True
    """If false, the policy only reports drift, which also works on a read-only server."""


@dataclass(frozen=True, kw_only=True)
class PolicyView(Policy, ChosenTables):
    pass


async def _view(console: Console, policy: Policy) -> PolicyView:
    chosen = await console.store.read(selections.chosen_tables, policy.server_id, policy.selection)
    return PolicyView(**vars(policy), **vars(chosen))


async def _save(console: Console, server: Server, body: PolicyBody, actor: str, old: Policy | None) -> PolicyView:
    require_editable(bool(old and old.configured), "policy")
    if body.enforce:
        require_actions(server)
    edits = validate_reloptions(body.set, body.reset, await stored_settings(console, server))
    selection = body.selection.to_nonempty_selection()
    # Only a newly chosen table has to exist, so that a policy stays editable after one of its tables is dropped.
    for table_id in set(selection.tables) - set(old.selection.tables if old else ()):
        await console.store.read(tables.get, server.id, table_id)
    policy = Policy(new_id(), server.id, body.name, selection, edits, body.enforce, actor, now())
    if old:
        policy = replace(policy, id=old.id, created_by=old.created_by, created_at=old.created_at)
    verb, mode = "Edit" if old else "Add", "enforced" if body.enforce else "only reports"
    summary = f"{verb} policy {policy.name} ({mode}): {summary_of(edits)}"
    await audit.write(console, server.id, actor, summary, policies.save, policy)
    console.hub.announce("plans", server.id)
    return await _view(console, policy)


@router.get("")
async def list_policies(_: Viewer, console: TheConsole, server: TheServer) -> Page[PolicyView]:
    """Lists the oldest first. Where two policies set one reloption on a table, the older one wins."""
    views = [await _view(console, policy) for policy in await console.store.read(policies.of_server, server.id)]
    return Page(items=views, total=len(views))


@router.post("", status_code=201)
async def add_policy(caller: Operator, console: TheConsole, server: TheServer, body: PolicyBody) -> PolicyView:
    """To see what the policy would do now, preview a batch with the same selection and values."""
    return await _save(console, server, body, caller.name, None)


@router.put("/{policy_id}")
async def edit_policy(
    caller: Operator, console: TheConsole, server: TheServer, policy_id: str, body: PolicyBody
) -> PolicyView:
    return await _save(console, server, body, caller.name, await console.store.read(policies.get, server.id, policy_id))


@router.delete("/{policy_id}", status_code=204)
async def remove_policy(caller: Operator, console: TheConsole, server: TheServer, policy_id: str) -> None:
    """The policy's tables keep the values that they have."""
    policy = await console.store.read(policies.get, server.id, policy_id)
    require_editable(policy.configured, "policy")
    await audit.write(console, server.id, caller.name, f"Remove policy {policy.name}", policies.remove, policy.id)
