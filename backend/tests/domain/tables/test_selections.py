import pytest

from pgvac.domain.tables.selections import Selection
from tests.support.values import table


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        (None, "orders", True),
        ("orders", "orders_2026", False),
        ("orders*", "orders_2026", True),
        ("Orders*", "orders_2026", False),
        ("order?", "orders", True),
        ("order?", "order", False),
        ("t[12]", "t1", False),
        ("t[12]", "t[12]", True),
        ("a_%", "abc", False),
    ],
)
def test_only_a_star_and_a_question_mark_are_wildcards(pattern, name, matches):
    assert Selection(pattern=pattern).matches_name(table(1, name)) is matches


@pytest.mark.parametrize(("schema", "matches"), [("public", True), ("Public", False), ("pub*", False)])
def test_the_schema_must_match_exactly(schema, matches):
    assert Selection(schema=schema, pattern="*").matches_name(table(1, "t")) is matches
