"""Stores policies, with the result of their latest check."""

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.changes.policies import Compliance, Policy
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import policies

MAX_POLICIES = 100


def of_server(conn: Connection, server_id: str) -> list[Policy]:
    """Returns the oldest first, which is their order of precedence."""
    query = select(policies).where(policies.c.server_id == server_id).order_by(policies.c.created_at, policies.c.id)
    return [Policy(**row) for row in conn.execute(query).mappings()]


def get(conn: Connection, server_id: str, policy_id: str) -> Policy:
    for policy in of_server(conn, server_id):
        if policy.id == policy_id:
            return policy
    raise NotFound("There is no such policy.", "It may have been removed. Reload the list of policies.")


def save(conn: Connection, policy: Policy) -> None:
    other_names = [other.name for other in of_server(conn, policy.server_id) if other.id != policy.id]
    if policy.name in other_names:
        raise Conflict(f'This server already has a policy "{policy.name}".', "Choose another name.", field="name")
    if len(other_names) >= MAX_POLICIES:
        raise Conflict(f"This server already has {MAX_POLICIES} policies, which is the limit.", "Remove one first.")
    upsert(conn, policies, [vars(policy)])


def set_compliance(conn: Connection, policy_id: str, compliance: Compliance) -> None:
    conn.execute(update(policies).where(policies.c.id == policy_id).values(compliance=compliance))


def remove(conn: Connection, policy_id: str) -> None:
    conn.execute(delete(policies).where(policies.c.id == policy_id))
