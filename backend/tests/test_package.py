"""The package, installed outside the checkout."""

import re
import subprocess
import sys

import pytest

from tests.support.console import SLOW, Console
from tests.support.postgres import ROOT
from tests.support.waiting import until


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT / "backend", check=True
    )
    return next(folder.glob("*.whl"))


def repository(folder):
    """Of the files as they are now, without those that git ignores."""
    git = ["git", "--git-dir", folder / "pgvac.git", "-c", "user.name=tests", "-c", "user.email=tests@pgvac.test"]
    subprocess.run([*git, "init", "--quiet", "--bare"], check=True)
    for command in (["add", "--all"], ["commit", "--quiet", "-m", "all"]):
        subprocess.run([*git, "--work-tree", ROOT, *command], cwd=ROOT, check=True)
    return f"git+file://{folder}/pgvac.git#subdirectory=backend"


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", [wheel, repository])
def test_an_installed_package_serves_the_ui_changes_a_table_and_runs_a_vacuum(new_pg, tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", source(tmp_path)], cwd=tmp_path, check=True)
    pg = new_pg()
    pg.dirty_table("t")
    console = Console(tmp_path / "data", pg.dsn(), "--allow-actions", program=tmp_path / "venv/bin/pgvac")
    try:
        page = console.ready().http.get(f"{console.url}/").text
        assert console.http.get(f"{console.url}/{re.search(r'assets/[^.]+[.]js', page)[0]}").status_code == 200
        table = console.table("t")
        console.alter(table, set={"autovacuum_vacuum_threshold": 7}).raise_for_status()
        assert "autovacuum_vacuum_threshold=7" in pg.reloptions("t")
        console.start_job(table, parallel=2, **SLOW)
        console.vacuum(until(lambda: pg.vacuum_pid("t")))
    finally:
        assert console.stop() == 0
