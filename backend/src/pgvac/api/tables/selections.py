"""How a request names many tables."""

from typing import Annotated

from pydantic import Field

from pgvac.api.http.shapes import Body, Word
from pgvac.domain.problems import Invalid
from pgvac.domain.tables.selections import Selection

AnyName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class SelectionBody(Body):
    """A table has to meet all that is given."""

    tables: Annotated[list[Word], Field(max_length=2000)] = []
    """A partitioned one stands for its partitions, at every level."""
    database: AnyName | None = None
    schema_name: AnyName | None = Field(None, alias="schema")
    pattern: AnyName | None = None
    """Of the table's name, with its case: * is any text, and ? any one character."""

    def chosen(self) -> Selection:
        return Selection(tuple(dict.fromkeys(self.tables)), self.database, self.schema_name, self.pattern)

    def required(self) -> Selection:
        if self.chosen() == Selection():
            raise Invalid(
                "The selection is empty.", 'Give tables, a database, a schema or a pattern; "*" is every table.'
            )
        return self.chosen()
