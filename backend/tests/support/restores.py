"""Restores or upgrades a test server in ways that leave it at the same address."""

import shutil
import subprocess

from pgvac.demo.cluster import child_options
from tests.support.postgres import SETTINGS


def dump(pg, program="pg_dumpall", *arguments):
    command = [pg.bindir / program, "-d", pg.dsn("app" if program == "pg_dump" else "postgres"), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def load(pg, script, database="postgres"):
    command = [pg.bindir / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", pg.dsn(database)]
    subprocess.run(command, input=script.replace(b"CREATE ROLE postgres;", b""), capture_output=True, check=True)


def start_empty(pg):
    pg.stop()
    shutil.rmtree(pg.data)
    pg.create(SETTINGS)
    pg.start()


def dump_and_restore(pg):
    script = dump(pg)
    start_empty(pg)
    load(pg, script)


def drop_and_restore_database(pg):
    script = dump(pg, "pg_dump", "--create")
    pg.admin("DROP DATABASE app WITH (FORCE)")
    load(pg, script)


def restore_over_the_tables(pg):
    load(pg, b"BEGIN;" + dump(pg, "pg_dump", "--clean", "--exclude-table=newer") + b"COMMIT;", "app")


def swap_in_a_copy(pg):
    script = dump(pg, "pg_dump")
    pg.admin("CREATE DATABASE app_new OWNER owner")
    load(pg, script, "app_new")
    pg.admin("ALTER DATABASE app RENAME TO app_old", "ALTER DATABASE app_new RENAME TO app")


def upgrade(pg, *flags):
    pg.stop()
    old = pg.data.rename(pg.folder / "old")
    pg.create(SETTINGS)
    command = [pg.bindir / "pg_upgrade", "-b", pg.bindir, "-d", old, "-D", pg.data, "-U", "postgres", "-N", *flags]
    subprocess.run(command, capture_output=True, check=True, **child_options() | {"cwd": pg.folder})
    shutil.rmtree(old)
    pg.start()


def copy_files(pg, new_timeline=False):
    """Copies the data directory, and returns a function that restores the copy."""
    pg.stop()
    subprocess.run(["cp", "-a", pg.data, pg.folder / "backup"], check=True)
    pg.start()

    def go_back():
        pg.stop()
        shutil.rmtree(pg.data)
        (pg.folder / "backup").rename(pg.data)
        if new_timeline:
            (pg.data / "standby.signal").touch()
        pg.start()
        if new_timeline:
            pg.admin("SELECT pg_promote()", "CHECKPOINT")

    return go_back
