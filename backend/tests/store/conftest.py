"""Each test runs on SQLite and on PostgreSQL."""

import asyncio
import contextlib
from itertools import count

import pytest

from pgvac.domain.servers.servers import Server
from pgvac.store.db import leases
from pgvac.store.db.engine import Store
from pgvac.store.servers import servers
from tests.support.postgres import Postgres

_numbers = count()


@pytest.fixture(scope="session")
def store_server():
    with contextlib.closing(Postgres("stock")) as server:
        yield server.launch(timezone="Asia/Kathmandu")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, store_server):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    database = f"store{next(_numbers)}"
    store_server.admin(f"CREATE DATABASE {database} OWNER owner")
    return f"postgresql://owner@/{database}?host={store_server.folder}&port={store_server.port}"


@pytest.fixture
def store(url):
    with contextlib.closing(Store(url)) as opened:
        yield opened


@pytest.fixture
def do(store):
    """Runs a store function in a write transaction."""
    return lambda action, *arguments: asyncio.run(store.write(action, *arguments))


@pytest.fixture
def lease(do):
    do(servers.add, Server("s", "s", "here", "added", "sealed", None, False, None))
    return do(leases.renew, "first", 60)[0]
