"""The types that requests and responses of every resource share."""

from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic.json_schema import SkipJsonSchema

from pgvac.api.http.validation import NO_CONTROL_CHARACTERS, InvalidField
from pgvac.domain.words import printable

T = TypeVar("T")

_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=NO_CONTROL_CHARACTERS)]
Name = Annotated[_Line, StringConstraints(max_length=100)]
Sentence = Annotated[_Line, StringConstraints(max_length=500)]
Word = Annotated[str, StringConstraints(max_length=100, pattern=NO_CONTROL_CHARACTERS)]
Password = Annotated[str, StringConstraints(min_length=10, max_length=1000)]
Instant = Annotated[AwareDatetime, Field(ge=datetime(1990, 1, 1, tzinfo=UTC), le=datetime(2200, 1, 1, tzinfo=UTC))]
Limit = Annotated[int, Query(ge=1, le=10_000)]
Offset = Annotated[int, Query(ge=0, le=100_000_000)]


class Body(BaseModel):
    """A misspelt field is an error, never silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_field(cls, body: object) -> object:
        """Unlike pydantic's own error, this one lists the fields that exist."""
        names = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(body, dict) and (unknown := next((key for key in body if key not in names), None)):
            raise ValueError(f"There is no field {printable(unknown[:100])}. The fields are {', '.join(names)}.")
        return body

    @model_validator(mode="before")
    @classmethod
    def _refuse_large_mapping(cls, body: object) -> object:
        """Pydantic would validate all of a mapping's values, and keep an error for each, before it counted them."""
        if not isinstance(body, dict):
            return body
        for name, field in cls.model_fields.items():
            value = body.get(key := field.alias or name)
            max_items = next((rule.max_length for rule in field.metadata if hasattr(rule, "max_length")), None)
            if max_items is not None and isinstance(value, dict) and len(value) > max_items:
                raise InvalidField(key, f"Give at most {max_items:,} items, not {len(value):,}.")
        return body


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int


Private = Annotated[T, Field(exclude=True), SkipJsonSchema()]
"""A field that a response inherits from a domain type, and that the API leaves out."""
