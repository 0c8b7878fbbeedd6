"""A command that is pointed at the wrong place refuses, and leaves nothing there."""

import contextlib

import pytest

from pgvac.domain.problems import Problem
from pgvac.store.db.engine import Store
from tests.support.postgres import Postgres
from tests.support.stores import pgvac, write_released

KEYS = f"{'A' * 43}=,{'B' * 42}A="


@pytest.fixture(scope="module")
def home():
    with contextlib.closing(Postgres("stock")) as server:
        yield server.launch()


@pytest.mark.parametrize(
    "command", ["admin-link", "store backup b.db", "store move sqlite:///b.db", "store rotate-key"]
)
def test_a_place_with_no_store_is_refused_and_left_alone(command, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = f"postgresql://owner@/app?host={home.folder}&port={home.port}"
    for store in ([], ["--store", "sqlite:///mistyped.db"], ["--store", database]):
        with pytest.raises(Problem, match="There is no store in"):
            pgvac(*command.split(), "--data-dir", "mistyped", *store, PGVAC_SECRET_KEY=KEYS)
    assert list(tmp_path.iterdir()) == []
    with contextlib.closing(home.connect()) as conn:
        assert conn.execute("SELECT relname FROM pg_stat_user_tables").fetchall() == []


def test_a_file_that_is_no_backup_makes_no_store(tmp_path):
    (tmp_path / "empty").touch()
    with pytest.raises(Problem, match="no backup"):
        pgvac("store", "restore", tmp_path / "empty", "--data-dir", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_only_its_owner_can_read_a_new_store(tmp_path):
    Store.of_file(tmp_path / "pgvac.db").close()
    assert (tmp_path / "pgvac.db").stat().st_mode & 0o777 == 0o600


def test_the_demo_keeps_out_of_a_real_consoles_store(tmp_path):
    write_released(tmp_path / "pgvac.db")
    with pytest.raises(Problem, match="belongs to a real console"):
        pgvac("demo", "--port", "0", "--postgres", f"host={tmp_path}", PGVAC_DATA_DIR=str(tmp_path))
