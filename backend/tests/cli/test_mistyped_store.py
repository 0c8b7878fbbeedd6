"""A command that is pointed at the wrong place refuses, and leaves nothing there."""

import contextlib

import pytest

from pgvac.domain.problems import Problem
from pgvac.store.db.engine import Store
from tests.support.postgres import Postgres
from tests.support.stores import pgvac, write_released

KEYS = f"{'A' * 43}=,{'B' * 42}A="


@pytest.fixture(scope="module")
def store_server():
    with contextlib.closing(Postgres("stock")) as server:
        yield server.launch()


@pytest.mark.parametrize(
    "command", ["admin-link", "store backup b.db", "store move sqlite:///b.db", "store rotate-key"]
)
def test_a_place_with_no_store_is_refused_and_left_alone(command, store_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = f"postgresql://owner@/app?host={store_server.folder}&port={store_server.port}"
    for store in ([], ["--store", "sqlite:///mistyped.db"], ["--store", database]):
        with pytest.raises(Problem, match="There is no store in"):
            pgvac(*command.split(), "--data-dir", "mistyped", *store, PGVAC_SECRET_KEY=KEYS)
    assert list(tmp_path.iterdir()) == []
    with contextlib.closing(store_server.connect()) as conn:
        assert conn.execute("SELECT relname FROM pg_stat_user_tables").fetchall() == []


@pytest.mark.parametrize(
    ("content", "words"), [(b"", "not a backup"), (b"\x89PNG" * 100, "cannot be read as a backup")]
)
def test_a_file_that_is_not_a_backup_is_left_alone_and_makes_no_store(tmp_path, content, words):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(Problem, match=words):
        pgvac("store", "restore", tmp_path / "file", "--data-dir", tmp_path / "new")
    assert ((tmp_path / "file").read_bytes(), (tmp_path / "new").exists()) == (content, False)


def test_only_its_owner_can_read_a_new_store(tmp_path):
    Store.of_file(tmp_path / "pgvac.db").close()
    assert (tmp_path / "pgvac.db").stat().st_mode & 0o777 == 0o600


def test_the_demo_keeps_out_of_a_real_consoles_store(tmp_path):
    write_released(tmp_path / "pgvac.db")
    with pytest.raises(Problem, match="belongs to a real console"):
        pgvac("demo", "--port", "0", "--postgres", f"host={tmp_path}", PGVAC_DATA_DIR=str(tmp_path))
