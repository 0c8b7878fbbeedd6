"""What all requests and responses have in common."""

from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic.json_schema import SkipJsonSchema

T = TypeVar("T")

_NO_CONTROLS = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=_NO_CONTROLS)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=_NO_CONTROLS)]
Word = Annotated[str, StringConstraints(max_length=100, pattern=_NO_CONTROLS)]
Password = Annotated[str, StringConstraints(min_length=10, max_length=1000)]
Instant = Annotated[AwareDatetime, Field(ge=datetime(1990, 1, 1, tzinfo=UTC), le=datetime(2200, 1, 1, tzinfo=UTC))]
Limit = Annotated[int, Query(ge=1, le=10_000)]
Offset = Annotated[int, Query(ge=0, le=100_000_000)]


class Body(BaseModel):
    """A misspelt field is an error, never silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_fields(cls, given: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, dict) and (unknown := next((key for key in given if key not in known), None)):
            named = unknown[:100].encode(errors="replace").decode()
            raise ValueError(f"there is no field {named}; there are {', '.join(known)}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _count_first(cls, given: object) -> object:
        """Pydantic would validate all of a mapping's values, and keep an error for each, before it counted them."""
        if not isinstance(given, dict):
            return given
        for name, field in cls.model_fields.items():
            value = given.get(field.alias or name)
            most = next((rule.max_length for rule in field.metadata if hasattr(rule, "max_length")), None)
            if most is not None and isinstance(value, dict) and len(value) > most:
                raise ValueError(f"{field.alias or name} may have at most {most:,} items, not {len(value):,}")
        return given


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int


Private = Annotated[T, Field(exclude=True), SkipJsonSchema()]
"""A field that a view inherits, and that the API does not promise."""
