"""Policies, with what their last check found."""

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.changes.policies import Compliance, Policy
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import policies

MOST = 100


def of_server(conn: Connection, server_id: str) -> list[Policy]:
    """Oldest first."""
    query = select(policies).where(policies.c.server_id == server_id).order_by(policies.c.created_at, policies.c.id)
    return [Policy(**row) for row in conn.execute(query).mappings()]


def get(conn: Connection, server_id: str, policy_id: str) -> Policy:
    if found := next((policy for policy in of_server(conn, server_id) if policy.id == policy_id), None):
        return found
    raise NotFound("There is no such policy.", "Take ids from the server's list of policies.")


def save(conn: Connection, policy: Policy) -> None:
    others = [other.name for other in of_server(conn, policy.server_id) if other.id != policy.id]
    if policy.name in others:
        raise Conflict(f'This server already has a policy "{policy.name}".', "Choose another name.")
    if len(others) >= MOST:
        raise Conflict(f"This server already has {MOST} policies.", "Remove one.")
    upsert(conn, policies, [vars(policy)])


def set_compliance(conn: Connection, policy_id: str, compliance: Compliance) -> None:
    conn.execute(update(policies).where(policies.c.id == policy_id).values(compliance=compliance))


def remove(conn: Connection, policy_id: str) -> None:
    conn.execute(delete(policies).where(policies.c.id == policy_id))
