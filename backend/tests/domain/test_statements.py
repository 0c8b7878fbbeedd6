import pytest

from pgvac.domain import statements
from pgvac.domain.problems import Invalid
from pgvac.domain.quoting import parse_name, psql_connect, raw_sql_name, sql_name, sql_text
from pgvac.domain.vacuum_options import VacuumOptions
from tests.support.values import START


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "VACUUM (VERBOSE, SKIP_LOCKED) a, b"),
        ({"cancel_autovacuum": True}, "VACUUM (VERBOSE) a, b"),
        ({"only": True, "full": True}, "VACUUM (FULL, VERBOSE, SKIP_LOCKED) ONLY a, ONLY b"),
        ({"parallel": 0, "truncate": False}, "VACUUM (PARALLEL 0, TRUNCATE false, VERBOSE, SKIP_LOCKED) a, b"),
        ({"buffer_usage_limit_kb": 0}, "VACUUM (BUFFER_USAGE_LIMIT 0, VERBOSE, SKIP_LOCKED) a, b"),
        ({"only_database_stats": True}, "VACUUM (VERBOSE, ONLY_DATABASE_STATS)"),
    ],
)
def test_vacuum_has_the_options_given(options, expected):
    assert statements.vacuum(VacuumOptions(**options), "a", "b") == expected


@pytest.mark.parametrize("name", ["größe".encode(), "größe".encode("latin-1"), b"\xff\xfe"])
def test_a_raw_name_is_sent_byte_for_byte(name):
    [sent] = statements.encoded(statements.drop_table(raw_sql_name(b'a"b', name)))
    assert sent == b'DROP TABLE "a""b"."' + name + b'"'


@pytest.mark.parametrize("codec", ["utf-8", "latin-1", "euc_jp"])
def test_the_sql_shown_is_the_sql_sent(codec):
    sent = statements.encoded(statements.reindex(raw_sql_name(b"s", 'é"§'.encode(codec))))
    assert statements.readable(sent, codec) == statements.script([statements.reindex(sql_name("s", 'é"§'))])


def test_a_cancel_hits_only_the_active_statement_and_a_terminate_only_the_transaction():
    cancel, terminate = (statements.signal(7, cancel, START, START) for cancel in (True, False))
    assert cancel.endswith("AND query_start = '2026-01-01 00:00:00+00:00' AND state = 'active'")
    assert terminate.endswith("AND xact_start = '2026-01-01 00:00:00+00:00'")


def test_an_unset_cost_is_sent_as_null():
    expected = "SELECT pgvac.set_vacuum_cost(7, 0.5::float8, NULL::int, 9::bigint)"
    assert statements.set_vacuum_cost(7, 9, 0.5, None) == expected


@pytest.mark.parametrize(("text", "literal"), [("it's", "'it''s'"), ("a\nb\\", r"E'a\nb\\'")])
def test_text_becomes_a_literal_on_one_line(text, literal):
    assert sql_text(text) == literal


@pytest.mark.parametrize(
    ("database", "line"), [("app", r"\connect app"), ("a=b", r"\connect -reuse-previous=on 'dbname=''a=b'''")]
)
def test_psql_never_takes_a_database_name_for_a_connection_string(database, line):
    assert psql_connect(database) == line


def test_a_table_name_is_parsed_as_sql_would_parse_it():
    assert parse_name("ORDERS") == (None, "orders")
    assert parse_name('Shop."A.""b"') == ("shop", 'A."b')
    with pytest.raises(Invalid):
        parse_name("db.shop.orders")
