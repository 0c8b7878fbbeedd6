from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.access.access import GroupRoles, Token, covers, weaker, why_unusable

NOW = datetime(2027, 1, 1, tzinfo=UTC)
LATER = NOW + timedelta(seconds=1)


@pytest.mark.parametrize(("strong", "weak"), [("admin", "operator"), ("operator", "viewer"), ("admin", "viewer")])
def test_a_role_covers_itself_and_weaker_roles_only(strong, weak):
    assert (covers(strong, weak), covers(weak, weak), covers(weak, strong)) == (True, True, False)
    assert weaker(strong, weak) == weaker(weak, strong) == weak


@pytest.mark.parametrize(
    ("member_of", "role"), [(["dev", "dba"], "admin"), (["dev", "ops"], "operator"), (["dev"], "viewer"), (["x"], None)]
)
def test_the_strongest_role_of_a_users_groups_wins(member_of, role):
    assert GroupRoles(admin=["dba"], operator=["ops"], viewer=["dev"]).role_of(member_of) == role


def test_a_star_gives_its_role_to_everyone():
    assert GroupRoles(admin=["dba"], operator=[], viewer=["*"]).role_of([]) == "viewer"
    assert (GroupRoles([], [], ["*"]).decide_roles, GroupRoles(["dba"], [], ["*"]).decide_roles) == (False, True)


@pytest.mark.parametrize(
    ("expires_at", "pauses_at", "words"),
    [(None, None, None), (LATER, LATER, None), (NOW, None, "expired"), (LATER, NOW, "paused"), (NOW, NOW, "expired")],
)
def test_a_token_stops_working_at_the_moment_that_it_expires_or_pauses(expires_at, pauses_at, words):
    reason = why_unusable(Token("t", "t", "viewer", "u", "u", NOW, expires_at, pauses_at), NOW)
    assert words in reason.detail if words else reason is None
