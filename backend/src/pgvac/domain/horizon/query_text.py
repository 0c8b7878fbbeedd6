"""Other sessions' query text can contain secrets, so only operators and admins may see it."""

from dataclasses import replace

from pgvac.domain.access.access import Role, covers
from pgvac.domain.horizon.lock_chains import ChainSession
from pgvac.domain.horizon.xmin_horizon import Holder


def holder_visible_to(role: Role, holder: Holder) -> Holder:
    return holder if covers(role, "operator") else replace(holder, query=None)


def session_visible_to(role: Role, session: ChainSession) -> ChainSession:
    if covers(role, "operator"):
        return session
    return replace(session, query=None, waiters=tuple(session_visible_to(role, waiter) for waiter in session.waiters))
