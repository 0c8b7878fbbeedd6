"""Builds and inspects stores directly, on SQLite or PostgreSQL."""

import contextlib
import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert, select
from typer.testing import CliRunner

from pgvac.cli import app_for

RELEASED = Path(__file__).parents[1] / "store" / "released"


def pgvac(*arguments, **env):
    """Runs the command in this process, and returns what it printed."""
    words = list(map(str, arguments))
    return CliRunner().invoke(app_for(words[0]), words, env=env, catch_exceptions=False).stdout


def _contents(file):
    try:
        return file.read_bytes()
    except FileNotFoundError:  # A running server removes files, such as pg_internal.init.
        return b""


def files_with(text, *paths):
    files = [file for path in paths for file in ([path] if path.is_file() else path.rglob("*")) if file.is_file()]
    assert files
    return [file.name for file in files if text.encode() in _contents(file)]


def write_released(file, *statements):
    """Writes a SQLite store of 0.1.0, which is also the format of its backups."""
    file.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as conn:
        conn.executescript((RELEASED / "0.1.0.sql").read_text())
        conn.execute("PRAGMA secure_delete = OFF")  # As most builds of SQLite have it.
        for statement in statements:
            conn.execute(*statement)
    return file


def copy_released(file, url):
    """Copies such a store into PostgreSQL, in the schema of 0.1.0."""
    source, target = create_engine(f"sqlite:///{file}"), create_engine(url.replace("://", "+psycopg://", 1))
    with source.begin() as old, target.begin() as conn:
        conn.exec_driver_sql("SET LOCAL timezone = 'UTC'")
        config = Config(attributes={"connection": conn})
        config.set_main_option("script_location", "pgvac.store:migrations")
        command.upgrade(config, "0001")
        (tables := MetaData()).reflect(conn, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if rows := old.execute(select(table)).mappings().all():
                conn.execute(insert(table), [dict(row) for row in rows])
        conn.exec_driver_sql("ANALYZE")
    for engine in (source, target):
        engine.dispose()
