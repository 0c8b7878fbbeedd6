"""Checks a change to the server's settings, which is made through ALTER SYSTEM and a reload."""

import re
from collections.abc import Collection, Mapping

from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.settings.option_text import parse_bool, parse_int, parse_real
from pgvac.domain.settings.reloptions import OWN_SOURCES, Edits, Setting, Settings, large_share
from pgvac.domain.settings.setting_catalog import TUNABLES, Tunable

_NEEDS = {
    "pgvac.max_apply_workers": "the patches",
    "pgvac.parallel_heap": "the patches",
    "autovacuum_max_parallel_workers": "the patches, or PostgreSQL 19",
}
_UNITS = (
    {"kB": 1, "MB": 2**10, "GB": 2**20, "TB": 2**30},
    {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000, "d": 86_400_000},
)
_LOW_FAILSAFE_AGE = 1_000_000_000
ROLE_SOURCES = (*OWN_SOURCES, "database")
"""A value from one of these is the console's own, and hides the server's."""


def _known(name: str, present: Collection[str]) -> Tunable:
    if name not in TUNABLES:
        raise Invalid(f'pgvac does not change "{name}".', f"It changes {', '.join(TUNABLES)}.")
    if name not in present:
        needs = _NEEDS.get(name, "a later PostgreSQL version")
        raise Invalid(f'This server has no setting "{name}".', f"It needs {needs}.")
    return TUNABLES[name]


def as_shown(name: str, text: str) -> str | None:
    """A value as the server shows it, so that it can be recognised there. None if it is no value."""
    text = _in_own_unit(TUNABLES[name], text)
    if TUNABLES[name].kind == "boolean":
        return {True: "on", False: "off", None: None}[parse_bool(text)]
    if TUNABLES[name].kind == "integer":
        return None if (whole := parse_int(text)) is None else str(whole)
    return None if (value := parse_real(text)) is None else f"{value + 0.0:g}"


def as_loaded(name: str, text: str | None, version_num: int) -> str | None:
    """The server raises an autovacuum_work_mem that is too small, and says nothing."""
    least_kb = 64 if version_num >= 170000 else 1024
    return str(least_kb) if name == "autovacuum_work_mem" and text and 0 <= int(text) < least_kb else text


def after_restart(setting: Setting) -> str | None:
    """The value that a restart would bring in, if it is known and is another."""
    known = setting.needs_restart and setting.in_files
    return known.after_restart if known and known.after_restart != setting.text else None


def _sizes(tunable: Tunable) -> dict[str, int]:
    return next((sizes for sizes in _UNITS if tunable.unit in sizes), {})


def _in_own_unit(tunable: Tunable, given: str) -> str:
    sizes, match = _sizes(tunable), re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([A-Za-z]+)", given)
    if not (tunable.unit and match and match[2] in sizes):
        return given
    return f"{float(match[1]) * sizes[match[2]] / sizes[tunable.unit]:.15g}"


def _check(tunable: Tunable, given: str) -> None:
    invalid = f'"{given}" is not a valid value for {tunable.name}.'
    if tunable.kind == "boolean":
        if parse_bool(given) is None:
            raise Invalid(invalid, "Give on or off.")
        return
    value, whole = parse_real(given), tunable.kind == "integer"
    # The server would read 010 as 8.
    if value is None or (whole and value != parse_int(given)):
        unit = f" of {tunable.unit}, or add one of {', '.join(_sizes(tunable))}" if tunable.unit else ", with no unit"
        raise Invalid(invalid, f"Give a {'whole ' * whole}number{unit}.")
    if not tunable.minimum <= value <= tunable.maximum or -1 < value < 0:
        limits = f"{tunable.minimum:,.0f} to {tunable.maximum:,.0f} {tunable.unit or ''}".rstrip()
        raise Invalid(f"{given} is out of range for {tunable.name}.", f"Give {limits}.")


def validate(values: Mapping[str, float | str], reset: Collection[str], present: Collection[str]) -> Edits:
    if not values and not reset:
        raise Invalid("The change is empty.", 'Name at least one setting under "set" or "reset".')
    edits: Edits = {}
    for name, given in values.items():
        tunable = _known(name, present)
        _check(tunable, text := _in_own_unit(tunable, str(given)))
        edits[name] = as_shown(name, text)
    for name in reset:
        _known(name, present)
        if name in values:
            raise Invalid(f"{name} is both set and reset.", "Name it once.")
        edits[name] = None
    return edits


def snippet(edits: Edits) -> str:
    """For postgresql.conf, a provider's parameter group or an operator's manifest."""
    return "\n".join(f"# remove {name}" if text is None else f"{name} = {text}" for name, text in edits.items())


def side_effects(edits: Edits, standing: Settings, version_num: int) -> list[str]:
    notes = [
        f"{name} takes effect only once the server is restarted." for name in edits if standing[name].needs_restart
    ]
    for name, text in edits.items():
        if text and (unit := TUNABLES[name].unit) and float(text) > 0:
            notes.append(f"{name} is in {unit}.")
        if (loaded := as_loaded(name, text, version_num)) != text:
            notes.append(f"The server raises {name} to {loaded}{TUNABLES[name].unit}.")
        if text and name.endswith("scale_factor") and float(text) > 1:
            notes.append(large_share(name, float(text)))
        if text and name.endswith("failsafe_age") and int(text) < _LOW_FAILSAFE_AGE:
            notes.append(
                f"With {name} this low, vacuums of merely old tables may drop their throttle and skip indexes."
            )
    if edits.get("autovacuum") == "off":
        notes.append("With autovacuum off, dead rows stay until someone vacuums by hand or wraparound forces it.")
    workers, slots = edits.get("autovacuum_max_workers"), standing.get("autovacuum_worker_slots")
    if workers and slots and int(workers) > int(edits.get("autovacuum_worker_slots") or slots.text):
        notes.append(f"Only {slots.text} of the {workers} workers can run until autovacuum_worker_slots is raised.")
    workers, slots = edits.get("pgvac.max_apply_workers"), standing.get("max_logical_replication_workers")
    if workers and slots and int(workers) > (room := max(int(slots.text) - 2, 0)):
        notes.append(
            f"At most {room} of the {workers} apply workers can run until max_logical_replication_workers is raised: "
            "each subscription's leader takes a place, and one is left free."
        )
    if workers and int(workers) and standing["pgvac.max_apply_workers"].text == "0":
        notes.append(
            "Apply workers gain on transactions of many rows. With one row in each, a subscription can fall behind "
            "faster than without them: watch its lag, and undo this if it grows."
        )
    return notes


def why_unchangeable(name: str, standing: Setting) -> Reason | None:
    if standing.source in ("command line", "override"):
        return Reason(f"{name} is set on the server's command line, which wins over ALTER SYSTEM.", "Change it there.")
    if standing.source in ROLE_SOURCES:
        return Reason(
            f"pgvac's role or database has its own {name}, which hides the server's.", "Reset it there first."
        )
    return None
