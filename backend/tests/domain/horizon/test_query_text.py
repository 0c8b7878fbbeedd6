import pytest

from pgvac.domain.horizon.lock_chains import chains_of, walk
from pgvac.domain.horizon.query_text import holder_for, session_visible_to
from pgvac.domain.horizon.xmin_horizon import holders_of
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
    [holder], [chain] = holders_of(activity_after(LATEST)), chains_of(LATEST)
    shown = [holder_for(role, holder), *walk(session_visible_to(role, chain.root))]
    assert ["hunter2" in repr(value) for value in shown] == [visible] * 4


def test_the_advice_for_a_lock_chain_quotes_no_query():
    [chain] = chains_of(LATEST)
    assert "hunter2" not in chain.detail + chain.hint + chain.sql
