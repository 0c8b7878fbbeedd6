import pytest

from pgvac.domain.diagnosis.findings import findings_of
from pgvac.domain.diagnosis.findings.outcomes import autovacuum_off
from pgvac.domain.tables.tables import TableRef
from tests.support.diagnosis_facts import DISABLED, capabilities, server, severities, table


def disabled(**changes):
    return table(**{"autovacuum_off": DISABLED, "dead_rows": 10_000, "dead_threshold": 50} | changes)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"dead_rows": 9999}, False),
        ({"dead_threshold": 10_000}, False),
        ({"dead_rows": 0, "inserted_rows": 10_000, "insert_threshold": 50}, True),
        ({"autovacuum_off": None}, False),
        ({"forced": True}, False),
        ({"system": True}, False),
    ],
)
def test_a_disabled_table_must_be_due_with_10_000_rows(changes, fires):
    assert bool(severities(autovacuum_off, server(disabled(**changes)))) == fires


@pytest.mark.parametrize(
    ("autovacuum", "track_counts", "names"),
    [(False, "on", ["autovacuum"]), (True, "off", ["track_counts"]), (False, "off", ["autovacuum", "track_counts"])],
)
def test_a_server_setting_that_is_off_is_one_critical_finding(autovacuum, track_counts, names):
    settings = {"autovacuum": "on" if autovacuum else "off", "track_counts": track_counts}
    facts = server(disabled(settings=settings), capabilities=capabilities(autovacuum=autovacuum))
    [finding] = autovacuum_off.find(facts)
    assert (finding.severity, finding.settings) == ("critical", dict.fromkeys(names, "on"))
    [whole] = findings_of(facts)
    assert [listed.table.name for listed in whole.tables] == ["t"]


@pytest.mark.parametrize(
    ("own_options", "reset"),
    [({}, "autovacuum_enabled"), ({"autovacuum_enabled": "false"}, "toast.autovacuum_enabled")],
)
def test_for_a_toast_relation_the_option_is_reset_where_it_was_set(own_options, reset):
    main_table = TableRef("5-9", "public", "documents")
    [finding] = autovacuum_off.find(server(disabled(kind="toast", parent=main_table, reloptions=own_options)))
    assert (finding.table, finding.reloptions) == (main_table, {reset: None})
