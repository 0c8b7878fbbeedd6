"""The closed list of server settings that the console changes, through ALTER SYSTEM and a reload."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.option_text import parse_bool, parse_real
from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.reloptions import OWN_SOURCES, Edits, Setting


@dataclass(frozen=True)
class Tunable:
    name: str
    kind: Literal["integer", "real", "boolean"]
    minimum: float
    maximum: float
    description: str


_TUNABLES = (
    Tunable(
        "autovacuum_max_parallel_workers",
        "integer",
        0,
        1024,
        "Most parallel workers for each autovacuum; 0 turns parallel autovacuum off.",
    ),
    Tunable("pgvac.parallel_heap", "boolean", 0, 1, "Gives workers to the heap phases too, not only to indexes."),
    Tunable(
        "max_parallel_workers", "integer", 0, 1024, "Most parallel workers at once, for queries and vacuums alike."
    ),
    Tunable(
        "autovacuum_vacuum_cost_delay",
        "real",
        -1,
        100,
        "Milliseconds that autovacuum sleeps each time it reaches the limit; -1 uses vacuum_cost_delay.",
    ),
    Tunable(
        "autovacuum_vacuum_cost_limit",
        "integer",
        -1,
        10_000,
        "Work done between sleeps, divided among the running autovacuums; -1 uses vacuum_cost_limit.",
    ),
)
TUNABLES = {tunable.name: tunable for tunable in _TUNABLES}
ROLE_SOURCES = (*OWN_SOURCES, "database")
"""A value from one of these is the console's own, and hides the server's."""


def _known(name: str, present: Collection[str]) -> Tunable:
    if name not in TUNABLES:
        raise Invalid(f'pgvac does not change "{name}".', f"It changes {', '.join(TUNABLES)}.")
    if name not in present:
        needs = "the patches" if name.startswith("pgvac.") else "the patches, or PostgreSQL 19"
        raise Invalid(f'This server has no setting "{name}".', f"It needs {needs}.")
    return TUNABLES[name]


def as_shown(name: str, text: str) -> str | None:
    """A value as the server shows it, so that it can be recognised there. None if it has a unit, or is no value."""
    if TUNABLES[name].kind == "boolean":
        return {True: "on", False: "off", None: None}[parse_bool(text)]
    value = parse_real(text)
    return None if value is None else f"{value + 0.0:g}"


def _check(tunable: Tunable, given: str) -> None:
    invalid = f'"{given}" is not a valid value for {tunable.name}.'
    if tunable.kind == "boolean":
        if parse_bool(given) is None:
            raise Invalid(invalid, "Give on or off.")
        return
    value = parse_real(given)
    if value is None or (tunable.kind == "integer" and not value.is_integer()):
        raise Invalid(invalid, f"Give a {'whole ' if tunable.kind == 'integer' else ''}number with no unit.")
    if not tunable.minimum <= value <= tunable.maximum or -1 < value < 0:
        raise Invalid(
            f"{given} is out of range for {tunable.name}.", f"Give {tunable.minimum:,.0f} to {tunable.maximum:,.0f}."
        )


def validate(values: Mapping[str, float | str], reset: Collection[str], present: Collection[str]) -> Edits:
    if not values and not reset:
        raise Invalid("The change is empty.", 'Name at least one setting under "set" or "reset".')
    edits: Edits = {}
    for name, given in values.items():
        _check(_known(name, present), str(given))
        edits[name] = as_shown(name, str(given))
    for name in reset:
        _known(name, present)
        if name in values:
            raise Invalid(f"{name} is both set and reset.", "Name it once.")
        edits[name] = None
    return edits


def why_unchangeable(name: str, standing: Setting) -> Reason | None:
    if standing.source in ("command line", "override"):
        return Reason(f"{name} is set on the server's command line, which wins over ALTER SYSTEM.", "Change it there.")
    if standing.source in ROLE_SOURCES:
        return Reason(
            f"pgvac's role or database has its own {name}, which hides the server's.", "Reset it there first."
        )
    return None
