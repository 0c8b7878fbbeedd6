import contextlib
from dataclasses import dataclass

import pytest

from tests.support.postgres import Postgres
from tests.support.waiting import until

PREFIXES = [
    "%m [%p] %q%u@%d ",
    "%t:%r:%u@%d:[%p]:",
    "%n %-10p|%s|%v|%e ",
    "time=%t, pid=%p LOG %b: ",
]


@dataclass
class Logs:
    major: int
    files: dict[str, bytes]
    """The same entries in each log format."""


@pytest.fixture(scope="session")
def logs(flavour):
    """A real server's log of one autovacuum under each prefix, a cancelled autovacuum and a skipped one."""
    with contextlib.closing(Postgres(flavour)) as pg:
        formats = {"stderr": "log", "csvlog": "csv"} | ({"jsonlog": "json"} if pg.major >= 15 else {})
        pg.launch(
            logging_collector="on",
            log_destination=",".join(formats),
            log_filename="all.log",
            log_timezone="Europe/Berlin",
            log_autovacuum_min_duration=0,
            log_statement="all",
            track_io_timing="on",
            autovacuum_max_workers=1,
        )

        def logged(words):
            files = [pg.data / f"log/all.{ending}" for ending in formats.values()]
            return all(words in file.read_text().replace('""', '"').replace('\\"', '"') for file in files)

        for number in range(len(PREFIXES)):
            pg.sql(
                f'CREATE TABLE "é, {number}" WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 900) AS id',
                f'CREATE INDEX ON "é, {number}" (id)',
                f'DELETE FROM "é, {number}" WHERE id <= {300 + number}',
            )
        pg.outlive_snapshots()
        for number, prefix in enumerate(PREFIXES):
            pg.admin(f"ALTER SYSTEM SET log_line_prefix = '{prefix}'", "SELECT pg_reload_conf()")
            until(lambda prefix=prefix: pg.value("SHOW log_line_prefix") == prefix)
            pg.sql(f'ALTER TABLE "é, {number}" RESET (autovacuum_enabled)')
            until(lambda number=number: logged(f'vacuum of table "app.public.é, {number}"'))
        pg.sql("SELECT 'automatic vacuum of table \"app.public.quoted\": index scans: 1'")

        pg.dirty_table("cancelled")
        pg.slow_autovacuum("cancelled")
        with pg.locked("cancelled"):
            until(lambda: logged('skipping vacuum of "cancelled"'))
        pg.stop()
        yield Logs(pg.major, {name: (pg.data / f"log/all.{ending}").read_bytes() for name, ending in formats.items()})
