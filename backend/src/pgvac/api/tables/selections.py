"""The part of a request's body that selects many tables."""

from typing import Annotated

from pydantic import Field

from pgvac.api.http.shapes import Body, Word
from pgvac.api.http.validation import NO_NUL
from pgvac.domain.problems import Invalid
from pgvac.domain.tables.selections import Selection

AnyName = Annotated[str, Field(min_length=1, max_length=200, pattern=NO_NUL)]


class SelectionBody(Body):
    """A table is selected if it meets every condition that is given, or is a partition of one that does."""

    tables: Annotated[list[Word], Field(max_length=2000)] = []
    """Table ids. A partitioned table stands for its partitions at every level."""
    database: AnyName | None = None
    schema_name: AnyName | None = Field(None, alias="schema")
    pattern: AnyName | None = None
    """A case-sensitive pattern for the table's name, in which * matches any text and ? any one character."""

    def to_selection(self) -> Selection:
        return Selection(tuple(dict.fromkeys(self.tables)), self.database, self.schema_name, self.pattern)

    def to_nonempty_selection(self) -> Selection:
        """Refuses an empty selection, which would mean every table."""
        if (selection := self.to_selection()) == Selection():
            raise Invalid(
                "The selection is empty.",
                'Give tables, a database, a schema or a pattern. The pattern "*" matches every table.',
            )
        return selection
