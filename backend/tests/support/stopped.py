"""Runs a stock server that refuses new XIDs, until this program is interrupted. The browser tests use it."""

import contextlib
import signal

from tests.support.postgres import Postgres

with contextlib.closing(Postgres("stock")) as pg, contextlib.suppress(KeyboardInterrupt):
    # Autovacuum stays out of it, so that the cure is the console's alone.
    pg.launch(wal_level="logical", autovacuum_naptime="1h")
    pg.admin("ALTER DATABASE template0 ALLOW_CONNECTIONS true")
    pg.sql("CREATE TABLE t (n int PRIMARY KEY)")
    pg.run_out_of_xids()
    print(f"'{pg.dsn()}'", flush=True)
    signal.pause()
