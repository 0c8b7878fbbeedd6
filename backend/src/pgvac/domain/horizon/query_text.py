"""Other sessions' query text may hold anything, so viewers do not get it."""

from dataclasses import replace

from pgvac.domain.access.access import Role, covers
from pgvac.domain.horizon.lock_chains import ChainSession
from pgvac.domain.horizon.xmin_horizon import Holder


def holder_for(role: Role, holder: Holder) -> Holder:
    return holder if covers(role, "operator") else replace(holder, query=None)


def node_for(role: Role, node: ChainSession) -> ChainSession:
    if covers(role, "operator"):
        return node
    return replace(node, query=None, waiters=tuple(node_for(role, waiter) for waiter in node.waiters))
