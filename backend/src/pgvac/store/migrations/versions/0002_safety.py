"""Tells clusters apart, makes room for sealed query text, gives every token an end, and renames stored keys."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Json = dict[str, Any]


def _clusters() -> None:
    for table in ("servers", "databases", "changes"):
        op.add_column(table, sa.Column("cluster", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("servers", sa.Column("system_identifier", sa.Text()))
    op.add_column("servers", sa.Column("timeline", sa.BigInteger()))
    op.add_column("databases", sa.Column("new_timeline", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("servers", sa.Column("destination", sa.Text()))
    op.add_column("servers", sa.Column("in_file", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE servers SET destination = id WHERE source = 'configured'")
    op.create_table(
        "former_tables",
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("database", sa.Text(), nullable=False),
        sa.Column("schema", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("search_name", sa.Text(), nullable=False),
        sa.Column("toast", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("successor_id", sa.Text()),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("history_moved", "renamed", "handed_over")),
        sa.ForeignKeyConstraint(["server_id"], ["servers.id"], name=op.f("former_tables_server_id_fkey")),
        sa.PrimaryKeyConstraint("server_id", "id", name=op.f("former_tables_pkey")),
    )
    op.create_index("former_tables_names_idx", "former_tables", ["server_id", "successor_id", "database"])
    op.create_index("former_tables_moves_idx", "former_tables", ["server_id", "history_moved", "successor_id"])


def _access() -> None:
    moment, now = sa.DateTime(timezone=True), datetime.now(UTC)
    op.add_column("users", sa.Column("confirmed_until", moment))
    op.add_column("watches", sa.Column("sealed_queries", sa.Text()))
    op.add_column("holds", sa.Column("sealed_query", sa.Text()))
    op.create_table(
        "upgrade_steps",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("upgrade_steps_pkey")),
    )
    op.execute("INSERT INTO upgrade_steps SELECT 'seal query text' WHERE EXISTS (SELECT 1 FROM servers)")
    op.create_table(
        "remembered_flags",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("remembered_flags_pkey")),
    )
    # Tokens that are in use get time to be renewed or replaced.
    for statement, days in (
        ("UPDATE tokens SET expires_at = :until WHERE expires_at IS NULL", 90),
        ("UPDATE users SET confirmed_until = :until WHERE subject IS NOT NULL", 30),
    ):
        op.execute(sa.text(statement).bindparams(sa.bindparam("until", now + timedelta(days=days), type_=moment)))


def _rewrite(table_name: str, key_name: str, column_name: str, convert: Callable[[Json], Json]) -> None:
    """Converts each document in the column. One that comes out the same is not written."""
    key, column = sa.column(key_name, sa.Text), sa.column(column_name, sa.Text)
    table = sa.table(table_name, key, column)
    for row_key, text in op.get_bind().execute(table.select().where(column.is_not(None))).all():
        if (converted := convert(document := json.loads(text))) != document:
            op.execute(table.update().where(key == row_key).values({column: json.dumps(converted)}))


def _renamed(document: Json, **new_keys: str) -> Json:
    return {new_keys.get(key, key): value for key, value in document.items()}


def _activity_state(state: Json) -> Json:
    truncations = [_renamed(truncation, victims="blocked_sessions") for truncation in state["truncations"]]
    return _renamed(state | {"truncations": truncations}, vitals="snapshot", marks="counter_readings")


def _server_status(status: Json) -> Json:
    return _renamed(status, record_error="history_error", vitals_error="activity_error")


def _alert_route(route: Json) -> Json:
    """A route that took every rule goes on doing so."""
    if set(route["rules"]) == {"wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring"}:
        return route | {"rules": [*route["rules"], "late_expiry"]}
    return route


def upgrade() -> None:
    _clusters()
    _access()
    for name in ("removed_at", "not_before"):
        op.add_column("alert_routes", sa.Column(name, sa.DateTime(timezone=True)))
    for name in ("chunks", "expiry_progress"):
        op.add_column("changes", sa.Column(name, sa.Text()))
    _rewrite("alert_routes", "id", "document", _alert_route)
    _rewrite("servers", "id", "status", _server_status)
    _rewrite("watches", "server_id", "document", _activity_state)
    _rewrite("replications", "server_id", "document", lambda state: _renamed(state, trail="wal_readings"))
