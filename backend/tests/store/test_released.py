"""What a release stored opens whole: in place on either kind of store, and from a backup into either."""

import asyncio
import contextlib
import json
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, select

from pgvac.store.alerts import alert_routes
from pgvac.store.db.engine import Store
from pgvac.store.db.schema import metadata
from pgvac.store.horizon import activity
from tests.support.stores import copy_released, pgvac, write_released

RELEASED_TABLES = 32
RENAMED_KEYS = {
    "watches.document": {"vitals": "snapshot", "marks": "counter_readings", "victims": "blocked_sessions"},
    "replications.document": {"trail": "wal_readings"},
    "servers.status": {"record_error": "history_error", "vitals_error": "activity_error"},
}


@contextlib.contextmanager
def transaction(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as conn:
        if conn.dialect.name == "postgresql":
            conn.exec_driver_sql("SET TimeZone = 'UTC'")
        yield conn
    engine.dispose()


def plain(value):
    if isinstance(value, str) and value.startswith("{"):
        return json.loads(value)
    return value.replace(tzinfo=None) if hasattr(value, "tzinfo") else value


def contents(url):
    """Every value, by table and key."""
    with transaction(url) as conn:
        (reflected := MetaData()).reflect(conn, only=lambda name, _: name != "alembic_version")
        return {
            (table.name, *(plain(row[key.name]) for key in table.primary_key), name): plain(value)
            for table in reflected.sorted_tables
            for row in conn.execute(select(table)).mappings()
            for name, value in row.items()
        }


@pytest.fixture
def backup(tmp_path):
    return write_released(tmp_path / "backup.db")


def with_new_keys(value, new_keys):
    if isinstance(value, dict):
        return {new_keys.get(key, key): with_new_keys(inner, new_keys) for key, inner in value.items()}
    return [with_new_keys(inner, new_keys) for inner in value] if isinstance(value, list) else value


def changed_columns(before, url):
    """Opens the store, and returns the columns whose values differ and the tables that lost rows."""
    before = {key: with_new_keys(value, RENAMED_KEYS.get(f"{key[0]}.{key[-1]}", {})) for key, value in before.items()}
    with contextlib.closing(Store(url)) as store:
        assert asyncio.run(store.read(lambda conn: compare_metadata(MigrationContext.configure(conn), metadata))) == []
        asyncio.run(store.read(lambda conn: [conn.execute(select(table)).all() for table in metadata.sorted_tables]))
    after = contents(url)
    return {f"{key[0]}.{key[-1]}" if key in after else key[0] for key in before if after.get(key, ...) != before[key]}


def test_a_released_store_is_upgraded_in_place(backup, url):
    before = contents(f"sqlite:///{backup}")
    assert len({key[0] for key in before}) == RELEASED_TABLES
    if url.startswith("sqlite"):
        url = f"sqlite:///{backup}"
    else:
        copy_released(backup, url)
    assert contents(url) == before
    assert changed_columns(before, url) == {"tokens.expires_at"}


def test_a_released_backup_is_restored(backup, url, tmp_path):
    before, file = contents(f"sqlite:///{backup}"), backup.read_bytes()
    pgvac("store", "restore", backup, "--store", url, "--data-dir", tmp_path)
    assert backup.read_bytes() == file
    assert changed_columns(before, url) == {"tokens.expires_at", "consoles", "sessions", "setup_links"}


def test_a_truncation_keeps_its_count_of_blocked_sessions(backup):
    truncation = {"table": {"database_oid": 5, "oid": 16400}, "at": "2026-12-31T12:00:00Z", "victims": 3}
    with contextlib.closing(sqlite3.connect(backup)) as raw, raw:
        update = "UPDATE watches SET document = json_set(document, '$.truncations', json(?)) RETURNING server_id"
        [(server_id,), *_] = raw.execute(update, [json.dumps([truncation])])
    with contextlib.closing(Store.of_file(backup)) as store:
        [upgraded] = asyncio.run(store.read(activity.find, server_id)).truncations
    assert upgraded.blocked_sessions == 3


def test_a_route_that_took_every_rule_takes_the_new_one_and_all_that_is_critical(backup):
    every = ["wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring"]
    with contextlib.closing(sqlite3.connect(backup)) as raw, raw:
        first = "UPDATE alert_routes SET document = json_set(document, '$.rules', json(?)) WHERE rowid = 1"
        raw.execute(first, [json.dumps(every)])
    with contextlib.closing(Store.of_file(backup)) as store:
        rules = {(route.rules, route.other_rules) for route in asyncio.run(store.read(alert_routes.list_routes))}
    assert rules == {((*every, "late_expiry"), "critical"), (("lock_chain", "failed_job"), "none")}
