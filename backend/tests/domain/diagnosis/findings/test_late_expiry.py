import pytest

from pgvac.domain.changes.changes import Change, ExpiryProgress
from pgvac.domain.changes.expiry import DueChange
from pgvac.domain.diagnosis.findings import late_expiry
from pgvac.domain.problems import Reason
from pgvac.domain.tables.tables import TableRef
from tests.support.diagnosis_facts import ago, server, severities


def late(change_id="c", table_name=None, after=None, **change_fields):
    after = after or {"autovacuum_enabled": "false"}
    change = Change(
        id=change_id,
        server_id="s",
        kind="reloptions" if table_name else "settings",
        actor="dba",
        created_at=ago(7200),
        state="applied",
        summary="",
        table=TableRef("5-1", "public", table_name) if table_name else None,
        after=after,
        expires_at=ago(3600),
        **change_fields,
    )
    return DueChange(change, tuple(after))


def test_a_late_change_says_what_was_set_and_why_it_has_not_ended():
    progress = ExpiryProgress(error=Reason("The table is locked.", "Wait for the lock."))
    [finding] = late_expiry.find(server(late_expiries=[late(table_name="t", expiry_progress=progress)]))
    assert finding.title == "A temporary change to public.t was not undone on time"
    assert finding.evidence == (
        "The change, made by dba, set autovacuum_enabled to false until 2025-12-31 23:00 UTC.",
        "The table is locked.",
    )
    assert (finding.fix, finding.change_id, finding.batch_id) == ("Wait for the lock.", "c", None)


def test_a_value_that_came_back_is_not_described_as_never_having_ended():
    [finding] = late_expiry.find(server(late_expiries=[late(expiry_progress=ExpiryProgress(returned=True))]))
    assert finding.title == "A temporary change to the server's settings has come back after it ended"


@pytest.mark.parametrize(
    ("after", "edited", "severity"),
    [
        ({"autovacuum": "off"}, (), "critical"),
        ({"track_counts": "off"}, (), "critical"),
        ({"autovacuum": "off"}, ("autovacuum",), "warning"),
        ({"autovacuum": "on"}, (), "warning"),
    ],
)
def test_it_is_critical_only_while_the_change_keeps_autovacuum_off(after, edited, severity):
    due = late(after=after, expiry_progress=ExpiryProgress(edited=edited))
    assert severities(late_expiry, server(late_expiries=[due])) == [severity]


def test_the_changes_of_one_batch_make_one_finding():
    batch = [late(f"c{number}", f"t{number}", batch_id="b") for number in range(2)]
    together, single = late_expiry.find(server(late_expiries=[*batch, late("alone", "u")]))
    assert (together.batch_id, together.change_id, together.table, single.change_id) == ("b", None, None, "alone")
    assert together.evidence[1] == "The tables are public.t0, public.t1."
