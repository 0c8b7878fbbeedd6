from datetime import timedelta

import pytest

from pgvac.domain.changes.changes import ExpiryProgress
from pgvac.domain.changes.requests import ChangeRequest, LockWait
from pgvac.domain.changes.undo import required_role, why_not_undoable, why_reloptions_changed_since
from pgvac.domain.problems import Invalid
from tests.support.changes import change, settings_change
from tests.support.values import START, at


def test_a_lock_wait_reaches_deadlock_timeout_only_if_it_may_cancel_autovacuum():
    assert [LockWait().timeout_ms(deadlock_timeout_ms) for deadlock_timeout_ms in (1000, 1)] == [500, 1]
    assert LockWait(lock_timeout_ms=999).timeout_ms(1000) == 999
    with pytest.raises(Invalid, match="would cancel an autovacuum"):
        LockWait(lock_timeout_ms=1000).timeout_ms(1000)
    assert LockWait(cancel_autovacuum=True).timeout_ms(1000) == 5000
    assert LockWait(cancel_autovacuum=True, lock_timeout_ms=1000).timeout_ms(1000) == 1000


def test_an_expiry_must_be_in_the_future_and_within_a_year():
    for expires_at in (None, at(1), START + timedelta(days=366)):
        ChangeRequest("ada", expires_at=expires_at).require_valid_expiry(START)
    for expires_at in (START, START + timedelta(days=366, seconds=1)):
        with pytest.raises(Invalid, match="in the future"):
            ChangeRequest("ada", expires_at=expires_at).require_valid_expiry(START)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, None),
        ({"kind": "settings", "state": "unconfirmed"}, None),
        ({"undoes": "0"}, None),
        ({"undone_by": "2"}, "undone already"),
        ({"state": "unchanged"}, "changed nothing"),
        ({"state": "failed"}, "failed"),
        ({"state": "refused"}, "failed"),
        ({"kind": "throttle"}, "ends with its vacuum"),
        ({"kind": "extension"}, "does not drop"),
        ({"kind": "job"}, "Only changes to settings"),
    ],
)
def test_only_a_change_to_settings_that_may_be_in_force_can_be_undone(fields, words):
    reason = why_not_undoable(change(1, {}, {}, **fields))
    assert words in reason.detail if words else reason is None


def test_undoing_a_server_setting_needs_an_admin():
    assert [required_role(make(1, {}, {})) for make in (settings_change, change)] == ["admin", "operator"]


def test_an_undo_is_refused_for_a_changed_value_unless_that_value_has_already_ended():
    values = {"x": None, "y": None}, {"x": "1", "y": "1"}
    assert why_reloptions_changed_since(change(1, *values), {"x": "1", "y": "1", "z": "5"}) is None
    assert "changed y since" in why_reloptions_changed_since(change(1, *values), {"x": "1"}).detail
    half_ended = change(1, *values, expires_at=at(9), expiry_progress=ExpiryProgress(ended=("y",)))
    assert why_reloptions_changed_since(half_ended, {"x": "1"}) is None
