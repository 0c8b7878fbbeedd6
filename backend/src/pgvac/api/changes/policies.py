"""Policies: reloptions that are kept in force."""

from dataclasses import replace

from fastapi import APIRouter

from pgvac.api.changes.reloptions import ReloptionEdits
from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Name, Page
from pgvac.api.tables.selections import SelectionBody
from pgvac.domain.changes.changes import summary_of
from pgvac.domain.changes.policies import Policy
from pgvac.domain.configuration import require_editable
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings import reloptions
from pgvac.services import audit
from pgvac.services.changes.batches import settings_of
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.store.changes import policies
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/policies", tags=["policies"])


class PolicyBody(ReloptionEdits):
    name: Name
    selection: SelectionBody
    enforce: bool = True
    """Off, it only reports drift, which works on a read-only server too."""


async def _save(console: Console, server: Server, body: PolicyBody, actor: str, old: Policy | None) -> Policy:
    require_editable(bool(old and old.configured), "policy")
    if body.enforce:
        require_actions(server)
    edits = reloptions.validate(body.set, body.reset, await settings_of(console, server))
    selection = body.selection.required()
    for table_id in set(selection.tables) - set(old.selection.tables if old else ()):
        await console.store.read(tables.get, server.id, table_id)
    policy = Policy(new_id(), server.id, body.name, selection, edits, body.enforce, actor, now())
    if old:
        policy = replace(policy, id=old.id, created_by=old.created_by, created_at=old.created_at)
    summary = f"{'Edit' if old else 'Add'} policy {policy.name} ({'enforced' if body.enforce else 'reporting'})"
    await audit.stored(console, server.id, actor, f"{summary}: {summary_of(edits)}", policies.save, policy)
    console.hub.announce("plans", server.id)
    return policy


@router.get("")
async def list_policies(_: Viewer, console: TheConsole, server: TheServer) -> Page[Policy]:
    found = await console.store.read(policies.of_server, server.id)
    return Page(items=found, total=len(found))


@router.post("", status_code=201)
async def add_policy(caller: Operator, console: TheConsole, server: TheServer, body: PolicyBody) -> Policy:
    """The preview of a batch shows what it would do now."""
    return await _save(console, server, body, caller.name, None)


@router.put("/{policy_id}")
async def edit_policy(
    caller: Operator, console: TheConsole, server: TheServer, policy_id: str, body: PolicyBody
) -> Policy:
    return await _save(console, server, body, caller.name, await console.store.read(policies.get, server.id, policy_id))


@router.delete("/{policy_id}", status_code=204)
async def remove_policy(caller: Operator, console: TheConsole, server: TheServer, policy_id: str) -> None:
    """Its tables keep the values that they have."""
    policy = await console.store.read(policies.get, server.id, policy_id)
    require_editable(policy.configured, "policy")
    await audit.stored(console, server.id, caller.name, f"Remove policy {policy.name}", policies.remove, policy.id)
