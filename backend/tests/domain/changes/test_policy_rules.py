from types import SimpleNamespace

import pytest

from pgvac.domain.changes.changes import ExpiryProgress
from pgvac.domain.changes.policies import (
    Policy,
    compliance_of,
    drift_of,
    exempted_by_policy,
    exempted_by_temporary_changes,
)
from pgvac.domain.tables.selections import Selection
from tests.support.changes import change
from tests.support.values import START, at, table

SCALE, AGE = "autovacuum_vacuum_scale_factor", "autovacuum_freeze_min_age"


def policy(edits, enforce=True):
    return Policy("p", "s", "busy", Selection(pattern="*"), edits, enforce, "ada", START)


def covered(reloptions, oid=1, **fields):
    return [(table(oid, f"t{oid}", reloptions=reloptions, **fields), SimpleNamespace(name="shop"))]


TABLE = covered({})[0][0].ref


def test_drift_is_a_difference_in_value_and_not_in_spelling():
    wanted = policy({SCALE: "0.01", AGE: None})
    assert drift_of(wanted, covered({SCALE: "1e-2", "fillfactor": "50"}), {}) == []
    [drift] = drift_of(wanted, covered({AGE: "5"}), {})
    assert (drift.found, drift.wanted, drift.why) == ({SCALE: None, AGE: "5"}, wanted.edits, None)


def test_a_toast_option_drifts_only_on_a_table_that_has_toast():
    wanted = policy({f"toast.{AGE}": "5"})
    assert [len(drift_of(wanted, covered({}, toast_oid=oid), {})) for oid in (None, 9)] == [0, 1]


def test_an_older_policy_exempts_only_its_own_values_and_the_table_is_counted_once():
    exemptions = exempted_by_policy(policy({AGE: "1"}), [TABLE.id])
    correctable, exempt = drift = drift_of(policy({SCALE: "0.01", AGE: "2"}), covered({}), exemptions)
    assert (correctable.wanted, correctable.why, exempt.wanted) == ({SCALE: "0.01"}, None, {AGE: "2"})
    assert 'older policy "busy"' in exempt.why.detail
    assert compliance_of(START, 1, drift).drifted == 1


def test_a_policy_that_only_reports_exempts_nothing():
    assert exempted_by_policy(policy({AGE: "1"}, enforce=False), [TABLE.id]) == {}


@pytest.mark.parametrize(
    ("current", "progress", "is_exempt"),
    [
        ("2", {}, True),
        ("1", {}, True),
        ("3", {}, False),
        ("2", {"edited": (AGE,)}, False),
        ("2", {"ended": (AGE,)}, False),
    ],
)
def test_a_temporary_change_wins_until_it_ends_or_someone_sets_a_third_value(current, progress, is_exempt):
    made = change(1, {AGE: "1"}, {AGE: "2"}, table=TABLE, expires_at=at(9), expiry_progress=ExpiryProgress(**progress))
    assert ((TABLE.id, AGE) in exempted_by_temporary_changes([made], covered({AGE: current}))) == is_exempt
    assert exempted_by_temporary_changes([made], covered({AGE: current}, oid=2)) == {}


def test_all_drifted_tables_are_counted_and_only_100_are_listed():
    tables = [pair for oid in range(101) for pair in covered({}, oid)]
    compliance = compliance_of(START, 200, drift_of(policy({AGE: "1"}), tables, {}))
    assert (compliance.covered, compliance.drifted, len(compliance.drift)) == (200, 101, 100)
