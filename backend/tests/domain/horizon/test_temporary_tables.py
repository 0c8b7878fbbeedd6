from datetime import timedelta

import pytest

from pgvac.domain.horizon.temporary_tables import NumberedSession, possible_owners
from tests.support.values import START


def sessions(*backend_ids):
    """The pids are 101, 102 and so on, in the order of the sessions' numbers."""
    return [NumberedSession(100 + n, n, backend_id, True, START) for n, backend_id in enumerate(backend_ids, start=1)]


@pytest.mark.parametrize(
    ("backend_ids", "owners"),
    [
        ((1, 3, 4), (102,)),
        ((1, 2, 4), ()),
        ((None, None, None, 4), (103,)),
        ((None, None, None, 5), (102, 103)),
        ((2, None, None), (102,)),
        ((None, None, None, None), (101, 102, 103)),
        ((None, 3, None), (102,)),
    ],
)
def test_the_known_ids_narrow_down_which_session_has_id_3(backend_ids, owners):
    assert possible_owners(3, START, sessions(*backend_ids)) == owners


def test_a_session_that_began_after_the_table_was_made_or_is_elsewhere_is_not_its_owner():
    assert possible_owners(1, START - timedelta(seconds=1), sessions(1)) == ()
    assert possible_owners(1, START, [NumberedSession(101, 1, 1, False, START)]) == ()
