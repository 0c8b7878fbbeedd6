"""Reads the servers of the command line, and the servers, policies and alert routes of the --config file."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from pgvac.api.alerts.alert_routes import ReceiverBody, RouteChoice
from pgvac.api.changes.policies import PolicyBody
from pgvac.api.http.shapes import Body, Name
from pgvac.api.servers.servers import Connections
from pgvac.domain.alerts.alert_routes import MOST_ROUTES
from pgvac.domain.configuration import Configuration, ConfiguredPolicy, ConfiguredRoute, ConfiguredServer
from pgvac.domain.problems import Invalid
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import SETTING_NAMES
from pgvac.monitored import dsn as dsns
from pgvac.settings import Settings
from pgvac.store.changes.policies import MOST as MOST_POLICIES

_MOST_BYTES = 10 << 20
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")


class _Policy(PolicyBody):
    @field_validator("set", mode="before")
    @classmethod
    def _flatten_toast(cls, given: object) -> object:
        """TOML reads toast.name, with no quotes, as a table."""
        if not (isinstance(given, dict) and isinstance(toast := given.get("toast"), dict)):
            return given
        own = {name: value for name, value in given.items() if name != "toast"}
        return own | {reloptions.TOAST + name: value for name, value in toast.items()}


class _Server(Connections):
    name: Name
    allow_actions: bool = False
    log_dir: Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")] | None = None
    policies: Annotated[list[_Policy], Field(max_length=MOST_POLICIES)] = []


class _Route(RouteChoice):
    servers: tuple[Name, ...] = ()
    receiver: ReceiverBody


class _File(Body):
    servers: list[_Server] = []
    alert_routes: Annotated[list[_Route], Field(max_length=MOST_ROUTES)] = []


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except Invalid as problem:
        raise Invalid(f"{place}: {problem.reason.detail}", problem.reason.hint) from None


def _key(path: Sequence[str | int]) -> str:
    """Entries are counted from 1, as a reader of the file would."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def _expanded(value: Any, *path: str | int) -> Any:
    def variable(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in os.environ:
            raise Invalid(
                f"{_key(path)}: the variable {match[2]} is not set.", "Set it, or write $${...} for the text."
            )
        return os.environ[match[2]]

    if isinstance(value, dict):
        return {key: _expanded(inner, *path, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_expanded(inner, *path, place) for place, inner in enumerate(value)]
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _explained(fault: ErrorDetails) -> Invalid:
    """The value is left out: it may be a secret."""
    # Pydantic puts a receiver's kind into the path, where the file has no such key.
    path = [part for before, part in pairwise(("", *fault["loc"])) if before != "receiver"]
    said, hint = fault["msg"].removeprefix("Value error, "), None
    if fault["type"] in ("list_type", "tuple_type"):
        said, hint = "it must be a list", 'Write ["a", "b"], or for a list of tables, [[double brackets]].'
    elif fault["type"] in ("union_tag_invalid", "union_tag_not_found"):
        said = "its kind must be slack, pagerduty, webhook or mail"
    return Invalid(": ".join(filter(None, (_key(path), said))) + ".", hint)


def _parsed(path: Path) -> _File:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise Invalid("It is larger than 10 MB.", "Check --config.")
        return _File.model_validate(_expanded(tomllib.loads(content.decode("utf-8-sig"))))
    except OSError as error:
        raise Invalid(f"{error.strerror}.", "Check --config.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"Line {line} is not UTF-8.", "Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{error}.", "The file must be TOML.") from None
    except RecursionError:
        raise Invalid("It is nested too deeply.", "Check --config.") from None
    except ValidationError as error:
        raise _explained(error.errors()[0]) from None


def _require_unique(key: str, names: Sequence[str]) -> None:
    for place, name in enumerate(names):
        if name in names[:place]:
            raise Invalid(f'{key}[{place + 1}].name: "{name}" is used twice.', "Give each its own name.")


def _policy(given: PolicyBody, allow_actions: bool) -> ConfiguredPolicy:
    if given.selection.tables:
        raise Invalid("selection.tables takes ids, which a file cannot know.", "Use database, schema and pattern.")
    if given.enforce and not allow_actions:
        raise Invalid("It cannot be enforced on a read-only server.", "Set allow_actions, or enforce = false.")
    edits = reloptions.validate(given.set, given.reset, SETTING_NAMES)
    return ConfiguredPolicy(given.name, given.selection.required(), edits, given.enforce)


def _server(given: _Server, key: str, folder: Path) -> ConfiguredServer:
    for name, dsn in (("dsn", given.dsn), ("action_dsn", given.action_dsn)):
        with _at(f"{key}.{name}"):
            dsns.parse(dsn or "")
    _require_unique(f"{key}.policies", [policy.name for policy in given.policies])
    kept = []
    for place, policy in enumerate(given.policies, 1):
        with _at(f"{key}.policies[{place}]"):
            kept.append(_policy(policy, given.allow_actions))
    logs = folder / given.log_dir if given.log_dir else None
    return ConfiguredServer(
        given.dsn, given.action_dsn, given.name, given.allow_actions, logs, tuple(kept), in_file=True
    )


def _of_file(path: Path) -> Configuration:
    found = _parsed(path)
    _require_unique("servers", names := [server.name for server in found.servers])
    _require_unique("alert_routes", [route.name for route in found.alert_routes])
    for place, route in enumerate(found.alert_routes, 1):
        if unknown := [name for name in route.servers if name not in names]:
            raise Invalid(f'alert_routes[{place}].servers: this file has no server "{unknown[0]}".', None)
    return Configuration(
        tuple(_server(s, f"servers[{place}]", path.absolute().parent) for place, s in enumerate(found.servers, 1)),
        tuple(
            ConfiguredRoute(r.name, r.receiver.chosen(), r.rules, r.least_severity, r.servers)
            for r in found.alert_routes
        ),
    )


def _of_command_line(settings: Settings) -> Iterator[ConfiguredServer]:
    each = {"--action-dsn": settings.action_dsn, "--name": settings.name, "--log-dir": settings.log_dir}
    for flag, values in each.items():
        if values and len(values) != len(settings.dsn):
            raise Invalid(
                f"{flag} is given {len(values)} times, for {len(settings.dsn)} servers.", "Give it once for each."
            )
    for dsn, action_dsn, name, logs in zip_longest(settings.dsn, *each.values()):
        folder = None if logs in (None, "-") else Path(logs).absolute()
        yield ConfiguredServer(dsn, action_dsn, name, settings.allow_actions, folder)


def read_configuration(settings: Settings) -> Configuration:
    with _at(str(settings.config)):
        found = _of_file(settings.config) if settings.config else Configuration()
    return Configuration((*_of_command_line(settings), *found.servers), found.routes, has_file=bool(settings.config))
