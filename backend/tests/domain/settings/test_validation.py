import pytest

from pgvac.domain.problems import Invalid
from pgvac.domain.settings.catalog import SERVER_SETTINGS, SETTING_NAMES
from pgvac.domain.settings.validation import validate_reloptions, validate_server_settings

SCALE, DELAY, LIMIT = "autovacuum_vacuum_scale_factor", "autovacuum_vacuum_cost_delay", "autovacuum_vacuum_cost_limit"
PATCHED = {*SERVER_SETTINGS, *SETTING_NAMES}
both_kinds = pytest.mark.parametrize("validate", [validate_reloptions, validate_server_settings])


def refusal(validate, values, reset=(), setting_names=PATCHED):
    with pytest.raises(Invalid) as raised:
        validate(values, reset, setting_names)
    return f"{raised.value.reason.detail} {raised.value.reason.hint}"


def test_a_reloption_stays_as_typed_and_a_number_gets_no_exponent():
    values = {SCALE: 0.00001, "toast.autovacuum_enabled": False, "fillfactor": "0x10", "vacuum_index_cleanup": "AUTO"}
    assert validate_reloptions(values, [LIMIT], PATCHED) == {
        SCALE: "0.00001",
        "toast.autovacuum_enabled": "false",
        "fillfactor": "0x10",
        "vacuum_index_cleanup": "AUTO",
        LIMIT: None,
    }


def test_a_server_setting_takes_the_form_that_the_server_shows():
    values = {"autovacuum": False, DELAY: "500us", "maintenance_work_mem": "1GB", LIMIT: 900.0}
    expected = {"autovacuum": "off", DELAY: "0.5", "maintenance_work_mem": "1048576", LIMIT: "900"}
    assert validate_server_settings(values, [], PATCHED) == expected


@both_kinds
def test_both_ends_of_a_range_are_allowed_and_nothing_beyond(validate):
    assert [validate({SCALE: value}, [], PATCHED) for value in (0, 100)] == [{SCALE: "0"}, {SCALE: "100"}]
    for value in (-0.001, 100.001):
        assert "from 0 to 100." in refusal(validate, {SCALE: value})


def test_minus_one_defers_only_in_a_server_setting():
    assert validate_server_settings({DELAY: -1}, [], PATCHED) == {DELAY: "-1"}
    assert "out of range" in refusal(validate_server_settings, {DELAY: -0.5})
    assert "out of range" in refusal(validate_reloptions, {DELAY: -1})


@both_kinds
def test_a_change_must_name_each_setting_once(validate):
    assert "empty" in refusal(validate, {})
    assert "both set and reset" in refusal(validate, {SCALE: 1}, [SCALE])


@both_kinds
def test_an_error_names_its_field(validate):
    with pytest.raises(Invalid) as raised:
        validate({LIMIT: 5, SCALE: "nan"}, [], PATCHED)
    assert raised.value.field == ("set", SCALE)


@pytest.mark.parametrize(
    ("values", "reset", "words"),
    [
        ({DELAY: "20ms"}, [], "with no unit"),
        ({"autovacuum_enabled": "o"}, [], "true or false"),
        ({"vacuum_index_cleanup": "always"}, [], "auto, on or off"),
        ({"fillfactor": "50'); DROP TABLE t; --"}, [], "not a valid value"),
        ({"fillfactor = 50, user_catalog_table": "on"}, [], "not a vacuum-related"),
        ({}, ["fillfactor); DROP TABLE t; --"], "not a vacuum-related"),
        ({"autovacuum_naptime": 5}, [], "not a vacuum-related"),
        ({"toast.fillfactor": 50}, [], "does not apply to TOAST"),
    ],
)
def test_a_bad_reloption_is_refused_with_its_cause(values, reset, words):
    assert words in refusal(validate_reloptions, values, reset)


@pytest.mark.parametrize(
    ("values", "reset", "words"),
    [
        ({"fsync": "off"}, [], "does not change"),
        ({}, ["fillfactor"], "does not change"),
        ({LIMIT: "1; DROP"}, [], "not a valid value"),
        ({LIMIT: 1.5}, [], "whole number"),
        ({LIMIT: "010"}, [], "whole number"),
        ({"autovacuum": 2}, [], "on or off"),
        ({"autovacuum_naptime": "1500ms"}, [], "whole number of s"),
        ({"maintenance_work_mem": "1gb"}, [], "kB, MB, GB"),
        ({"maintenance_work_mem": "2TB"}, [], "2TB is out of range"),
    ],
)
def test_a_bad_server_setting_is_refused_with_its_cause(values, reset, words):
    assert words in refusal(validate_server_settings, values, reset)


def test_a_server_that_lacks_a_parameter_is_told_what_it_needs():
    stock_17 = PATCHED - {"autovacuum_vacuum_max_threshold", "autovacuum_max_parallel_workers", "pgvac.parallel_heap"}
    assert "later PostgreSQL" in refusal(validate_reloptions, {"autovacuum_vacuum_max_threshold": 1}, [], stock_17)
    assert "PostgreSQL 19" in refusal(validate_reloptions, {"autovacuum_parallel_workers": 1}, [], stock_17)
    assert "patched server" in refusal(validate_server_settings, {"pgvac.parallel_heap": True}, [], stock_17)
