from dataclasses import astuple

import pytest

from pgvac.domain.settings import reloptions
from tests.support.changes import setting

SCALE, LIMIT, MAX_AGE = "autovacuum_vacuum_scale_factor", "autovacuum_vacuum_cost_limit", "autovacuum_freeze_max_age"
LOG = "log_autovacuum_min_duration"
SETTINGS = {
    SCALE: setting("0.2"),
    LIMIT: setting("-1"),
    "vacuum_cost_limit": setting("200"),
    MAX_AGE: setting("200000000"),
    LOG: setting("-1"),
    "vacuum_freeze_min_age": setting("1234", "database"),
    "vacuum_freeze_table_age": setting("99", "user"),
}


def in_force(name, own, main_table=None, **settings):
    return astuple(reloptions.effective(name, own, SETTINGS | settings, main_table))


@pytest.mark.parametrize(
    ("name", "own", "expected"),
    [
        (SCALE, {SCALE: "0"}, (0, "table", None)),
        (SCALE, {}, (0.2, "server", SCALE)),
        (LIMIT, {}, (200, "server", "vacuum_cost_limit")),
        ("autovacuum_freeze_min_age", {}, (1234, "database", "vacuum_freeze_min_age")),
        ("autovacuum_freeze_table_age", {}, (None, "unknown", "vacuum_freeze_table_age")),
        ("autovacuum_freeze_table_age", {"autovacuum_freeze_table_age": "010"}, (8, "table", None)),
        ("fillfactor", {}, (100, "default", None)),
        ("vacuum_truncate", {}, (True, "default", None)),
        (MAX_AGE, {MAX_AGE: "200000000"}, (200_000_000, "table", None)),
        (MAX_AGE, {MAX_AGE: "200000001"}, (200_000_000, "server", MAX_AGE)),
        (LOG, {LOG: "-1"}, (-1, "server", LOG)),
        (LOG, {LOG: "0"}, (0, "table", None)),
        ("autovacuum_vacuum_insert_threshold", {"autovacuum_vacuum_insert_threshold": "-1"}, (-1, "table", None)),
    ],
)
def test_the_value_in_force_and_its_source(name, own, expected):
    assert in_force(name, own) == expected


def test_an_autovacuum_setting_defers_only_while_it_is_negative():
    assert in_force(LIMIT, {}, **{LIMIT: setting("0")}) == (0, "server", LIMIT)


def test_toast_inherits_autovacuum_options_only_while_it_has_no_reloption_at_all():
    main_table = {SCALE: "0.03", "vacuum_truncate": "false"}
    assert in_force(SCALE, {}, main_table) == (0.03, "main_table", None)
    assert in_force(SCALE, {LIMIT: "5"}, main_table) == (0.2, "server", SCALE)
    assert in_force("vacuum_truncate", {}, main_table) == (True, "default", None)


def test_a_reloption_with_no_default_exists_only_where_its_setting_does():
    names = {option.name for option in reloptions.available_reloptions({SCALE})}
    assert names == {SCALE, "autovacuum_enabled", "vacuum_index_cleanup", "vacuum_truncate", "fillfactor"}


def test_another_spelling_differs_in_text_but_not_in_value():
    edits, current = {SCALE: "0.010", "toast.autovacuum_enabled": None}, {SCALE: "0.01"}
    assert reloptions.differing_in_text(edits, current) == {SCALE: "0.010"}
    assert reloptions.differing_in_value(edits, current) == {}
    assert reloptions.differing_in_value({SCALE: None}, current) == {SCALE: None}


@pytest.mark.parametrize(
    ("edits", "current", "words"),
    [
        ({"autovacuum_enabled": "n"}, {}, "dead rows stay"),
        ({"autovacuum_enabled": "y"}, {}, None),
        ({SCALE: "5"}, {}, "5 means 500%"),
        ({SCALE: "1"}, {}, None),
        ({MAX_AGE: "200000001"}, {}, "above the server's 200,000,000"),
        ({MAX_AGE: "200000000"}, {}, None),
        ({f"toast.{LIMIT}": "5"}, {SCALE: "0.1"}, f"stops inheriting {SCALE}"),
        ({f"toast.{SCALE}": "0.5"}, {SCALE: "0.1"}, None),
        ({f"toast.{LIMIT}": "5"}, {SCALE: "0.1", f"toast.{LIMIT}": "6"}, None),
    ],
)
def test_a_surprising_effect_gets_a_note(edits, current, words):
    notes = reloptions.side_effects(edits, current, SETTINGS)
    assert [words in note for note in notes] == ([True] if words else [])
