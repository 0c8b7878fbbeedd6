import pytest

from pgvac.domain.diagnosis.findings.locks import blocked_by_truncation
from pgvac.domain.horizon.activity_state import Truncation
from tests.support.diagnosis_facts import KEY, activity, ago, server, severities, table

BLOCKED = activity(truncations=[Truncation(KEY, ago(600), 3)])


def test_the_fix_turns_truncation_off():
    [finding] = blocked_by_truncation.find(server(table(), activity=BLOCKED))
    assert finding.reloptions == {"vacuum_truncate": "false"}
    assert finding.evidence[0].startswith("Up to 3 sessions waited")
    assert finding.evidence[0].endswith("10 min ago.")


@pytest.mark.parametrize("changes", [{"reloptions": {"vacuum_truncate": "false"}}, {"system": True}, {"oid": 2}])
def test_a_table_that_is_fixed_or_unalterable_or_not_affected_has_no_finding(changes):
    assert not severities(blocked_by_truncation, server(table(**changes), activity=BLOCKED))
