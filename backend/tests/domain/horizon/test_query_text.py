import pytest

from pgvac.domain.horizon.lock_chains import find_lock_chains, walk_chain
from pgvac.domain.horizon.query_text import holder_visible_to, session_visible_to
from pgvac.domain.horizon.xmin_horizon import find_holders
from tests.support.activity import activity_after, backend, lock_wait, snapshot

LATEST = snapshot(
    10,
    backend(1, query="VACUUM t /* hunter2 */", command="vacuum"),
    backend(2, query="ALTER TABLE hunter2", xid=500),
    backend(3, query="SELECT 'hunter2'"),
    waits=(lock_wait(2, 1), lock_wait(3, 2)),
)


@pytest.mark.parametrize(("role", "visible"), [("viewer", False), ("operator", True), ("admin", True)])
def test_only_operators_and_admins_see_query_text_at_any_depth(role, visible):
    [holder], [chain] = find_holders(activity_after(LATEST)), find_lock_chains(LATEST)
    shown = [holder_visible_to(role, holder), *walk_chain(session_visible_to(role, chain.root))]
    assert ["hunter2" in repr(value) for value in shown] == [visible] * 4


def test_the_advice_for_a_lock_chain_quotes_no_query():
    [chain] = find_lock_chains(LATEST)
    assert "hunter2" not in chain.detail + chain.hint + chain.sql
