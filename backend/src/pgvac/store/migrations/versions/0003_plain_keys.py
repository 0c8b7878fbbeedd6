"""Renames some keys of stored documents, which only the store sees."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Json = dict[str, Any]


def _renamed(document: Json, **new_keys: str) -> Json:
    return {new_keys.get(key, key): value for key, value in document.items()}


def _activity_state(document: Json) -> Json:
    for slot in document["vitals"]["slots"]:
        slot.pop("consumer", None)  # The key has another meaning now, and the next reading finds the consumer again.
    truncations = [_renamed(truncation, victims="blocked_sessions") for truncation in document["truncations"]]
    return _renamed(document | {"truncations": truncations}, vitals="snapshot", marks="counter_readings")


def _replication_state(document: Json) -> Json:
    return _renamed(document, trail="wal_readings", fruitless_visits="disconnects_without_progress")


def _rewrite(table_name: str, key_name: str, column_name: str, convert: Callable[[Json], Json]) -> None:
    key, column = sa.column(key_name, sa.Text), sa.column(column_name, sa.Text)
    table = sa.table(table_name, key, column)
    for row_key, text in op.get_bind().execute(table.select().where(column.is_not(None))).all():
        op.execute(table.update().where(key == row_key).values({column: json.dumps(convert(json.loads(text)))}))


def upgrade() -> None:
    _rewrite("watches", "server_id", "document", _activity_state)
    _rewrite("replications", "server_id", "document", _replication_state)
    _rewrite(
        "servers",
        "id",
        "status",
        lambda status: _renamed(status, record_error="history_error", vitals_error="activity_error"),
    )
