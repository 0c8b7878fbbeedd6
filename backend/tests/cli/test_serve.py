import subprocess

import httpx2
import pytest

from tests.support.console import PGVAC, clean_env
from tests.support.postgres import PASSWORD


def refused(data_dir, *arguments):
    command = [PGVAC, "serve", "--port", "0", "--data-dir", data_dir, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=clean_env(), timeout=60, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_a_server_can_come_from_variables_a_service_file_and_pgpass(new_pg, new_console, tmp_path):
    pg = new_pg()
    (tmp_path / "services").write_text(f"[prod]\nhost=127.0.0.1\nport={pg.port}\nuser=watcher\ndbname=postgres\n")
    (tmp_path / "pgpass").write_text(f"127.0.0.1:{pg.port}:*:watcher:{PASSWORD}\n")
    (tmp_path / "pgpass").chmod(0o600)
    env = {"PGSERVICEFILE": str(tmp_path / "services"), "PGPASSFILE": str(tmp_path / "pgpass")}
    server = (
        new_console(env=env | {"PGVAC_DSN": "service=prod", "PGVAC_ALLOW_ACTIONS": "1"}).ready("app", "postgres").server
    )
    assert (server["name"], server["allow_actions"]) == ("prod", True)
    assert [(d["name"], d["error"]) for d in server["databases"]] == [("app", None), ("postgres", None)]


def test_the_command_line_decides_at_every_start(new_console, tmp_path):
    def servers(*arguments, **env):
        console = new_console(*arguments, env=env)
        by_name = {
            server["name"]: (server["id"], server["allow_actions"]) for server in console.get("/servers")["items"]
        }
        console.stop()
        return by_name

    dsn_one, dsn_two = f"host={tmp_path} port=1", f"host={tmp_path} port=2"
    first = servers(f"{dsn_one} password=old", dsn_two, "--name", "one", "--name", "two", "--allow-actions")
    assert [allowed for _, allowed in first.values()] == [True, True]
    again = servers(f"{dsn_one} password=new connect_timeout=9", "--name", "one")
    assert again == {"one": (first["one"][0], False), "two": first["two"]}
    here, there = (servers("port=1", "--name", host, PGHOST=str(tmp_path / host)) for host in ("here", "there"))
    assert here["here"] == there["here"] != there["there"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([f"postgresql://user:{PASSWORD}%zz@host/db"], "cannot be parsed"),
        (["--store", f"mysql://user:{PASSWORD}@host/db"], "SQLite file or a PostgreSQL database"),
        (["--max-jobs", "0"], "PGVAC_MAX_JOBS"),
        (["--name", "nobody"], "once for each"),
    ],
)
def test_bad_flags_are_named_without_their_secrets(tmp_path, arguments, words):
    stderr = refused(tmp_path, *arguments)
    assert words in stderr
    assert PASSWORD not in stderr


def test_a_port_or_a_store_in_use_is_refused(new_console, tmp_path):
    console = new_console()
    assert "Another pgvac" in refused(console.data_dir)
    assert "another --port" in refused(tmp_path / "other", "--port", console.url.rpartition(":")[2])


def test_the_ui_and_the_api_docs_load_nothing_from_other_sites(new_console):
    with httpx2.Client(base_url=new_console().url, timeout=60, trust_env=False) as site:
        assert site.get("/healthz").json() == {"status": "ok"}
        for path in ("/", "/servers/x/tables/1-2", "/docs"):
            page = site.get(path, headers={"Accept": "text/html"})
            assert (page.status_code, page.headers["cache-control"]) == (200, "no-store")
            assert "default-src 'self'" in page.headers["content-security-policy"]
            assert "://" not in page.text
        assert "immutable" in site.get(page.text.split('src="')[1].split('"')[0]).headers["cache-control"]
