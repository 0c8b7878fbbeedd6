"""Documents that an earlier release stored must open whole. `stored_shapes.txt` lists what they can hold.

A field may be added with a default, and a type may be widened. Then run this file with Python to write the list anew.
Anything else needs a migration, and `--migrated`.
"""

import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from pgvac.domain.alert_routes import Receiver
from pgvac.store.columns import Document
from pgvac.store.schema import metadata

LIST = Path(__file__).with_name("stored_shapes.txt")
LEFT_OUT = "absent"


def forms(schema):
    if "$ref" in schema:
        return {schema["$ref"].rpartition("/")[2]}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return {form for choice in choices for form in forms(choice)}
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return set(map(repr, values))
    if "prefixItems" in schema:
        return {f"{place}:{form}" for place, item in enumerate(schema["prefixItems"]) for form in forms(item)}
    for key, brackets in (("items", "[]"), ("additionalProperties", "{}")):
        if isinstance(schema.get(key), dict):
            names = {f"key {form}" for form in forms(schema.get("propertyNames", {"type": "string"}))} - {"key string"}
            return {form.join(brackets) for form in forms(schema[key]) | names}
    return {schema.get("format") or schema.get("type", "any")}


def shapes():
    columns = [column for table in metadata.tables.values() for column in table.c if isinstance(column.type, Document)]
    stored = {str(column): column.type.shape for column in columns} | {"sealed.receiver": Receiver}
    roots, classes = TypeAdapter.json_schemas([(name, "validation", TypeAdapter(s)) for name, s in stored.items()])
    found = {name: forms(schema) for (name, _), schema in roots.items()}
    for name, schema in classes["$defs"].items():
        for field, inner in schema.get("properties", {}).items():
            found[f"{name}.{field}"] = forms(inner) | (set() if field in schema.get("required", ()) else {LEFT_OUT})
    return found


def listed():
    lines = (line.partition(" = ") for line in LIST.read_text().splitlines())
    return {name: set(text.split(" | ")) for name, _, text in lines}


def breaks(old, new):
    known = {name.rpartition(".")[0] for name in old}
    narrowed = [name for name in old if not old[name] <= new.get(name, set())]
    demanded = [name for name in new.keys() - old if name.rpartition(".")[0] in known and LEFT_OUT not in new[name]]
    return narrowed + demanded


def test_no_stored_document_is_left_behind():
    assert breaks(listed(), shapes()) == [], "These need a migration."
    assert listed() == shapes(), f"Run: python {__file__}"


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ({"A.x": {"integer", "null", "string"}, "A.y": {"string", LEFT_OUT}, "B.z": {"string"}}, []),
        ({"A.x": {"integer"}}, ["A.x"]),
        ({"A.y": {"integer", "null"}}, ["A.x", "A.y"]),
    ],
)
def test_what_needs_a_migration(new, broken):
    assert breaks({"A.x": {"integer", "null"}}, new) == broken


if __name__ == "__main__":
    if "--migrated" not in sys.argv and (broken := breaks(listed(), shapes())):
        sys.exit(f"These need a migration: {', '.join(broken)}")
    LIST.write_text("".join(f"{name} = {' | '.join(sorted(found))}\n" for name, found in sorted(shapes().items())))
