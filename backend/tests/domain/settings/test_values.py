import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.settings.values import canonical_text, display_text

MEMORY, NAPTIME, DELAY = "autovacuum_work_mem", "autovacuum_naptime", "vacuum_cost_delay"
SCALE = "autovacuum_vacuum_scale_factor"


@pytest.mark.parametrize(
    ("name", "typed", "canonical", "displayed"),
    [
        (MEMORY, "1GB", "1048576", "1GB"),
        (MEMORY, "1.5 GB", "1572864", "1536MB"),
        (MEMORY, "1025", "1025", "1025kB"),
        (MEMORY, "-1", "-1", "-1"),
        (NAPTIME, "120", "120", "2min"),
        (NAPTIME, "90s", "90", "90s"),
        (NAPTIME, "24h", "86400", "1d"),
        (DELAY, "500us", "0.5", "0.5ms"),
        (DELAY, "0.0004", "0.0004", "0.0004"),
        (DELAY, "-0", "0", "0"),
        (SCALE, "0.00001", "1e-05", "0.00001"),
        (SCALE, "100.0", "100", "100"),
        ("autovacuum_freeze_max_age", "2e8", "200000000", "200000000"),
        ("autovacuum", "fal", "off", "off"),
    ],
)
def test_a_value_is_compared_as_the_server_shows_it_and_displayed_as_a_dba_writes_it(name, typed, canonical, displayed):
    assert canonical_text(name, typed) == canonical
    assert display_text(name, canonical) == displayed


@pytest.mark.parametrize(("name", "typed"), [(MEMORY, "1gb"), (MEMORY, "1s"), (SCALE, "1ms"), ("autovacuum", "o")])
def test_text_that_the_server_refuses_has_no_canonical_form(name, typed):
    assert canonical_text(name, typed) is None


@given(st.sampled_from([MEMORY, NAPTIME, "log_autovacuum_min_duration"]), st.integers(-1, 2**31 - 1))
def test_displaying_a_whole_number_loses_nothing(name, number):
    assert canonical_text(name, display_text(name, str(number))) == str(number)


@given(st.floats(1e-9, 100))
def test_displaying_a_delay_loses_nothing(delay_ms):
    canonical = canonical_text(DELAY, repr(delay_ms))
    assert canonical_text(DELAY, display_text(DELAY, canonical)) == canonical


def test_a_setting_outside_the_catalog_is_displayed_as_it_is():
    assert display_text("shared_buffers", "16384") == "16384"
