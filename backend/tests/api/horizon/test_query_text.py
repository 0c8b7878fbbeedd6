"""Other sessions' query text never appears in clear in a file of the store, whether that is SQLite or PostgreSQL."""

import contextlib
import sqlite3

import pytest

from pgvac.domain.problems import Problem
from pgvac.integrations.secrets import Vault
from tests.support.stores import copy_released, files_with, pgvac, write_released
from tests.support.waiting import until

OLD, NEW, OTHER = "A" * 43 + "=", "B" * 42 + "A=", "C" * 42 + "A="
LITERAL = "hunter2"
QUERY = f"SELECT pg_current_xact_id(), '{LITERAL}'"


class StoreLocation:
    """A data folder, and the PostgreSQL server that holds the store if it is not SQLite."""

    def __init__(self, folder, server):
        self.folder, self._server = folder, server
        self.url = server and f"postgresql://owner@/app?host={server.folder}&port={server.port}"
        self.flags = ["--data-dir", folder, *(["--store", self.url] if server else [])]

    def leaks(self, text=LITERAL):
        if not self._server:
            return files_with(text, self.folder)
        self._server.admin("CHECKPOINT")
        return files_with(text, self._server.data / "base")


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.long)])
def location(request, tmp_path, new_pg):
    return StoreLocation(tmp_path / "data", new_pg("stock") if request.param == "postgresql" else None)


@pytest.fixture
def serve(location, new_console):
    def start(*arguments, key):
        return new_console(*arguments, *location.flags[2:], env={"PGVAC_SECRET_KEY": key, "no_proxy": "127.0.0.1"})

    return start


def past_queries(console, base):
    return [past["holder"]["query"] for past in console.get(f"{base}/horizon/history", limit=1000)["items"]]


def test_query_text_is_sealed_follows_a_new_key_and_is_all_that_a_lost_key_costs(
    new_pg, location, serve, web, tmp_path
):
    pg = new_pg(autovacuum_naptime=1)
    pg.dirty_table("t")
    console = serve(pg, "--alert-seconds", "0.5", key=OLD).ready()
    route = console.http.post("/alerts/routes", json={"name": "r", "receiver": web.webhook()}).json()
    with contextlib.closing(pg.connect()) as holder:
        holder.execute(f"BEGIN; LOCK t IN ACCESS SHARE MODE; {QUERY}")
        pg.sql("CREATE TABLE later ()")
        with pg.sending(f"VACUUM FULL t /* {LITERAL} */") as pid:
            for path in ("horizon", "horizon/history", "locks"):
                console.wait_for(path, lambda page: LITERAL in str(page))
            with pg.sending(f"SELECT '{LITERAL}' FROM t") as blocked_pid:
                until(
                    lambda: any(
                        alert["rule"] == "lock_chain" and alert["deliveries"]
                        for alert in console.get("/alerts")["items"]
                    )
                )
                console.clear("cancel", pid=blocked_pid)
            console.clear("cancel", pid=pid)
        pgvac("store", "backup", tmp_path / "backup.db", *location.flags)
        assert (location.leaks(), files_with(LITERAL, tmp_path / "backup.db")) == ([], [])
        # Text that is not sealed is found, so the search can succeed.
        assert location.leaks("VACUUM FULL waits behind")
        console.http.delete(f"/alerts/routes/{route['id']}").raise_for_status()
        console.stop()

    pgvac("store", "rotate-key", *location.flags, PGVAC_SECRET_KEY=f"{NEW},{OLD}")
    console = serve(pg, key=NEW).ready()
    kept = past_queries(console, console.base)
    assert any(QUERY in query for query in kept)
    console.stop()

    console = serve(pg, key=OTHER).ready()
    assert past_queries(console, console.base)[: len(kept)] == [None] * len(kept)
    console.wait_for("horizon", lambda page: page["incomplete"] is None)
    assert "None of the keys opens" in pgvac("store", "rotate-key", *location.flags, PGVAC_SECRET_KEY=f"{OLD},{OTHER}")


def write_first_release_store(file):
    """The store's server is never reached. It has more past holders than one batch, and as many deleted ones."""
    copies = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)"
        " INSERT INTO holds SELECT server_id, 'h' || i, first_seen_at, database_oid, since, seen_at, seconds, document"
        " FROM holds, n"
    )
    return write_released(
        file,
        ("UPDATE servers SET source = 'added', sealed_dsn = ?", [Vault([OLD]).seal(f"host={file.parent}")]),
        (
            "UPDATE servers SET sealed_action_dsn = NULL, log_following = json_set(log_following, '$.folder', ?)",
            [QUERY],
        ),
        ("DELETE FROM outbox",),
        ("DELETE FROM alert_routes",),
        ("UPDATE watches SET document = replace(document, 'SELECT FROM u', ?)", [QUERY]),
        ("UPDATE holds SET document = json_set(document, '$.holder.query', ?), seen_at = datetime()", [QUERY]),
        (copies,),
        ("DELETE FROM holds WHERE rowid > 600",),
    )


def server_paths(file):
    with contextlib.closing(sqlite3.connect(file)) as conn:
        return [f"/servers/{conn.execute(f'SELECT server_id FROM {t}').fetchone()[0]}" for t in ("holds", "watches")]


@pytest.mark.parametrize("way", ["upgrade", "restore", "restore without the key", "start without the key"])
def test_text_from_the_first_release_is_sealed_and_not_lost(location, serve, tmp_path, way):
    file = write_first_release_store(
        location.folder / "pgvac.db" if way == "upgrade" and not location.url else tmp_path / "old.db"
    )
    history_base, activity_base = server_paths(file)
    if way != "upgrade":
        pgvac("store", "restore", file, *location.flags, PGVAC_SECRET_KEY=OLD if way == "restore" else OTHER)
    elif location.url:
        copy_released(file, location.url)
    if way == "start without the key":
        serve(key=OTHER).stop()
    assert bool(location.leaks()) == (way != "restore")

    console = serve(key=OLD)
    assert location.leaks() == []
    assert past_queries(console, history_base) == [QUERY] * 600
    assert QUERY in console.http.get(f"{activity_base}/locks").text


def test_a_backup_of_the_first_releases_store_needs_the_key_to_seal_its_text(tmp_path):
    backup = (
        "store",
        "backup",
        tmp_path / "backup.db",
        "--data-dir",
        write_first_release_store(tmp_path / "data/pgvac.db").parent,
    )
    for key in (None, OTHER):
        with pytest.raises(Problem, match="query text in clear"):
            pgvac(*backup, PGVAC_SECRET_KEY=key)
    pgvac(*backup, PGVAC_SECRET_KEY=OLD)
    assert files_with(LITERAL, tmp_path) == []


@pytest.mark.long
def test_no_line_of_a_followed_log_is_kept_as_an_example(new_pg, new_console, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "a.log").write_text(f"SELECT '{LITERAL}', 'vacuum of table \"t\"'\n")
    console = new_console(new_pg(), "--log-dir", folder).ready()
    troubles = until(lambda: (console.get(f"{console.base}/log-folder")["following"] or {}).get("troubles"))
    # The line is part of no entry, and so the file is not a log.
    assert [(trouble["example"], trouble["first_line"]) for trouble in troubles] == [("a.log", 1)] * 2
    assert files_with(LITERAL, console.data_dir) == []
