import asyncio
import contextlib

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text

from pgvac.domain.access.access import Token, User
from pgvac.domain.problems import Conflict
from pgvac.store.access import credentials, users
from pgvac.store.db.engine import Store
from pgvac.store.db.schema import metadata
from tests.support.values import START


def test_the_migrations_give_the_schema_and_can_run_again(url, do):
    assert do(lambda conn: compare_metadata(MigrationContext.configure(conn), metadata)) == []
    Store(url).close()


def test_a_store_from_a_newer_release_is_left_alone(url, do):
    do(lambda conn: conn.execute(text("UPDATE alembic_version SET version_num = 'future'")))
    with pytest.raises(Conflict, match="newer pgvac"):
        Store(url)


def rows_of(conn):
    return {name: len(conn.execute(select(table)).all()) for name, table in metadata.tables.items()}


@pytest.fixture
def upgraded(tmp_path, monkeypatch):
    """Opens a SQLite store that has a user with a token, as if `step` were a new migration."""
    path = tmp_path / "store.db"
    with contextlib.closing(Store.of_file(path)) as store:
        asyncio.run(store.write(users.add, User("u", "u", "viewer", START), None))
        asyncio.run(store.write(credentials.add_token, Token("t", "t", "viewer", "u", "u", START, None), "digest"))

    def reopen(step):
        def upgrade(config, _revision):
            conn = config.attributes["connection"]
            step(Operations(MigrationContext.configure(conn)))
            conn.execute(text("UPDATE alembic_version SET version_num = version_num || '+'"))

        monkeypatch.setattr(command, "upgrade", upgrade)
        return contextlib.closing(Store.of_file(path))

    return reopen


def test_rebuilding_a_table_keeps_its_children_and_later_deletions_cascade(upgraded):
    def rebuild(op):
        with op.batch_alter_table("users", recreate="always"):
            pass

    with upgraded(rebuild) as store:
        assert asyncio.run(store.read(rows_of))["tokens"] == 1
        asyncio.run(store.write(users.remove, "u"))
        assert asyncio.run(store.read(rows_of))["tokens"] == 0


def test_a_migration_that_leaves_orphans_is_undone(upgraded):
    with pytest.raises(Conflict, match="rows of tokens without their row of users"):
        upgraded(lambda op: op.execute("DELETE FROM users"))
    with upgraded(lambda _: None) as store:
        assert len(asyncio.run(store.read(users.list_all))) == 1
