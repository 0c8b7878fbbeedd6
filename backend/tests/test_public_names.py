"""A program that was written against a release must keep working. `public_names.txt` lists what it may use.

`python -m tests.test_public_names` adds new names, and removes none.
"""

from dataclasses import fields
from pathlib import Path

from typer.main import get_command

from pgvac import configuration
from pgvac.api import audit, exports, metrics
from pgvac.app import create_app
from pgvac.cli import app_for
from pgvac.domain.records import Record
from pgvac.settings import Settings
from tests.store.test_stored_shapes import forms

LIST = Path(__file__).with_name("public_names.txt")
DEMANDS = " demands "


def of_schemas(kind, schemas):
    for name, schema in schemas.items():
        yield f"{kind} {name}"
        for field, inner in schema.get("properties", {}).items():
            yield from (f"{kind} {name}.{field} {form}" for form in forms(inner))
        if schema.get("additionalProperties") is False:
            yield from (f"{kind} {name}{DEMANDS}{field}" for field in schema.get("required", ()))


def of_routes(paths):
    for path, operations in paths.items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            for parameter in operation.get("parameters", ()):
                if parameter["in"] != "path":
                    yield f"{route}{DEMANDS if parameter['required'] else ' takes '}{parameter['name']}"
            for status, message in [("body", operation.get("requestBody", {})), *operation["responses"].items()]:
                if status[0] not in "45d":
                    bodies = [content.get("schema", {}) for content in message.get("content", {}).values()]
                    yield " ".join([route, status, *sorted(form for body in bodies for form in forms(body))])


def of_command(line, command):
    yield line
    yield from (f"{line} {flag}" for param in command.params for flag in param.opts if flag.startswith("-"))
    yield from (f"variable {param.envvar}" for param in command.params if param.envvar)
    for name, inner in getattr(command, "commands", {}).items():
        yield from of_command(f"{line} {name}", inner)


def names():
    api, toml = create_app(Settings(), None).openapi(), configuration._File.model_json_schema()
    return {
        *of_routes(api["paths"]),
        *of_schemas("json", api["components"]["schemas"]),
        *of_schemas("toml", toml["$defs"] | {"file": toml}),
        *of_command("pgvac", get_command(app_for(""))),
        *(f"variable PGVAC_{name.upper()}" for name in Settings.model_fields),
        *(f"metric pgvac_{name}" for name in metrics.METRICS),
        *(f"runs.csv {place} {name}" for place, name in enumerate(exports.COLUMNS)),
        *(f"audit.csv {place} {name}" for place, name in enumerate(audit.COLUMNS)),
        *(f"record {field.name}" for field in fields(Record)),
    }


def listed():
    return set(LIST.read_text().splitlines())


def breaks(old, new):
    """What has gone, and what an old request now lacks."""
    demanded = {name for name in new - old if DEMANDS in name and name.partition(DEMANDS)[0] in old}
    return {name for name in old - new if DEMANDS not in name} | demanded


def test_every_released_name_still_works():
    now = names()
    assert breaks(listed(), now) == set()
    assert now <= listed(), "Run: python -m tests.test_public_names"


def test_what_breaks_a_program():
    old = {"json A", "json A.x string", "json A demands x", "GET /a"}
    assert breaks(old, old - {"json A demands x"} | {"json A.y string", "json B", "json B demands z"}) == set()
    assert breaks(old, old - {"GET /a"} | {"json A demands y"}) == {"GET /a", "json A demands y"}


if __name__ == "__main__":
    LIST.write_text("".join(f"{name}\n" for name in sorted(listed() | names())))
