"""A program that was written against a release must keep working. `public_names.txt` lists what it may use.

When making a release, add its names with `python -m tests.compatibility.test_public_names`.
"""

from dataclasses import fields
from pathlib import Path

from typer.main import get_command

from pgvac import configuration
from pgvac.api import metrics
from pgvac.api.changes import audit
from pgvac.api.runs import exports
from pgvac.app import create_app
from pgvac.cli import app_for
from pgvac.domain.runs.records import RunRecord
from pgvac.settings import Settings
from tests.compatibility.json_paths import REQUIRED, incompatibilities, json_paths

RELEASED = Path(__file__).with_name("public_names.txt")


def route_names(api):
    definitions = api["components"]["schemas"]
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path.removeprefix('/api/v1')}")
            parameters = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] != "path"]
            as_object = {
                "type": "object",
                "properties": {parameter["name"]: parameter["schema"] for parameter in parameters},
                "required": [parameter["name"] for parameter in parameters if parameter["required"]],
            }
            yield from json_paths(f"{route} parameters", as_object, definitions, is_input=True)
            for status, message in [("body", operation.get("requestBody", {})), *operation["responses"].items()]:
                if status == "body" or status[0] in "23":
                    yield f"{route} {status}"
                    for content in message.get("content", {}).values():
                        schema = content.get("schema", {})
                        yield from json_paths(f"{route} {status}", schema, definitions, is_input=status == "body")


def command_names(line, command):
    yield line
    yield from (f"{line} {flag}" for param in command.params for flag in param.opts if flag.startswith("-"))
    yield from (f"variable {param.envvar}" for param in command.params if param.envvar)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_names(f"{line} {name}", subcommand)


def public_names():
    toml = configuration._File.model_json_schema()
    return {
        *route_names(create_app(Settings(), None).openapi()),
        *json_paths("toml", toml, toml["$defs"], is_input=True),
        *command_names("pgvac", get_command(app_for(""))),
        *(f"variable PGVAC_{name.upper()}" for name in Settings.model_fields),
        *(f"metric pgvac_{name}" for name in metrics.METRICS),
        *(f"runs.csv {place} {name}" for place, name in enumerate(exports.COLUMNS)),
        *(f"audit.csv {place} {name}" for place, name in enumerate(audit.COLUMNS)),
        *(f"parse-log {field.name}" for field in fields(RunRecord)),
    }


def released_names():
    return set(RELEASED.read_text().splitlines())


def test_every_released_name_still_works():
    assert incompatibilities(released_names(), public_names()) == set()


if __name__ == "__main__":
    names = public_names() | {name for name in released_names() if not name.endswith(REQUIRED)}
    RELEASED.write_text("".join(f"{name}\n" for name in sorted(names)))
