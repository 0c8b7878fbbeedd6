"""JSON documents that a release stored must open whole. `stored_shapes.txt` lists what they can hold.

A field may be added with a default, and a type may be widened. Anything else needs a migration, and its lines
in the list then change to what the migration writes.

When making a release, add its shapes with `python -m tests.compatibility.test_stored_shapes`.
"""

from pathlib import Path

from pydantic import TypeAdapter

from pgvac.domain.alerts.alert_routes import Receiver
from pgvac.store.db.columns import Document
from pgvac.store.db.schema import metadata
from tests.compatibility.json_paths import REQUIRED, incompatibilities, json_paths

RELEASED = Path(__file__).with_name("stored_shapes.txt")


def stored_shapes():
    columns = [column for table in metadata.tables.values() for column in table.c if isinstance(column.type, Document)]
    types = {str(column): column.type.shape for column in columns} | {"alert_routes.sealed_receiver": Receiver}
    schemas = {column: TypeAdapter(stored_type).json_schema() for column, stored_type in types.items()}
    return {
        line
        for column, schema in schemas.items()
        for line in json_paths(column, schema, schema.get("$defs"), is_input=True)
    }


def released_shapes():
    return set(RELEASED.read_text().splitlines())


def test_every_released_document_still_opens():
    assert incompatibilities(released_shapes(), stored_shapes()) == set(), "These need a migration."


if __name__ == "__main__":
    shapes = stored_shapes() | {line for line in released_shapes() if not line.endswith(REQUIRED)}
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(shapes)))
