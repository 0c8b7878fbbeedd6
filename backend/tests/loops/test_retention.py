import contextlib
import sqlite3

import pytest

from tests.support.waiting import until


@pytest.mark.long
def test_retention_days_stays_in_force_when_a_later_start_leaves_it_out(new_console, tmp_path):
    new_console("--retention-days", "365").stop()
    with contextlib.closing(sqlite3.connect(tmp_path / "data/pgvac.db", isolation_level=None)) as conn:
        for days in (200, 400):
            then = "datetime('now', '-' || :days || ' days')"
            conn.execute(f"INSERT INTO gaps VALUES ('server', {then}, 'restart', {then}, :days)", {"days": days})

        def kept():
            return [days for (days,) in conn.execute("SELECT lost_runs FROM gaps")]

        console = new_console()
        until(lambda: 400 not in kept())
        assert kept() == [200]
        console.stop()
        new_console("--retention-days", "90")
        until(lambda: kept() == [])
