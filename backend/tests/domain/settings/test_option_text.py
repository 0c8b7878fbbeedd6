"""Compares the parsers with a real server, which reads settings with the same C functions as reloptions."""

import psycopg
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pgvac.domain.settings.option_text import parse_bool, parse_int, parse_real

NUMBERS = st.text("0189.eE+-xXfp _", max_size=6) | st.from_regex(
    r" ?[+-]?(0x?)?[0-9]{0,4}(\.[0-9]{0,2})?(e-?[0-9])? ?", fullmatch=True
)
WORDS = st.sampled_from(["true", "FALSE", "yes", "No", "on", "oFF", "1", "0", "10", "on "]).flatmap(
    lambda word: st.integers(0, 5).map(lambda length: word[:length])
)


@pytest.fixture(scope="module")
def server_reads(pg):
    with pg.connect() as conn:

        def read(setting, text):
            try:
                return conn.execute("SELECT set_config(%s, %s, true)", [setting, text]).fetchone()[0]
            except psycopg.errors.InvalidParameterValue:
                return None

        yield read


@settings(max_examples=400)
@given(NUMBERS)
@example("010")
@example("0x10")
@example("10.5")
@example("11.5")
@example("08")
@example("08.0")
@example("010.0")
@example(" .5")
@example("0x1.8p1")
def test_an_integer_is_read_as_the_server_reads_it(server_reads, text):
    value = parse_int(text)
    in_range = value is not None and 0 <= value <= 2_000_000_000
    assert (str(value) if in_range else None) == server_reads("vacuum_freeze_table_age", text)


@settings(max_examples=400)
@given(NUMBERS)
@example("1e-400")
@example("0e-400")
@example("nan")
@example("inf")
def test_a_real_is_read_as_the_server_reads_it(server_reads, text):
    value = parse_real(text)
    assert (f"{value:g}" if value is not None and value >= 0 else None) == server_reads("cpu_tuple_cost", text)


@given(WORDS)
def test_a_boolean_is_read_as_the_server_reads_it(server_reads, text):
    assert {True: "on", False: "off", None: None}[parse_bool(text)] == server_reads("enable_sort", text)
