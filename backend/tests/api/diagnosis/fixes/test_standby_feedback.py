import pytest

from tests.support.fixes import apply_fix
from tests.support.standbys import FEEDBACK, feedback_xmins, long_query, monitor, standby_of
from tests.support.waiting import until


@pytest.mark.long
def test_a_standby_reports_its_hold_until_its_primary_is_monitored_and_cancelling_ends_it(flavour, new_pg, new_console):
    primary = new_pg(flavour, autovacuum_freeze_max_age=100_000, **FEEDBACK)
    standby = standby_of(new_pg, flavour, primary)
    console = new_console(standby).ready()
    with long_query(standby) as pid:
        until(lambda: feedback_xmins(primary) != [None])
        primary.use_xids(50_100)
        primary.sql("CREATE TABLE flushes_the_wal ()")
        finding = console.finding("standby_feedback")
        assert finding["title"] == f"Pid {pid} (report) holds back vacuum on the primary"
        horizon = console.get(f"{console.base}/horizon")
        assert horizon["headline"]["summary"].startswith(f"Pid {pid} (report) has held back vacuum on the primary")

        monitor(console, primary, "first")
        console.wait_for("findings", lambda page: finding["id"] not in [other["id"] for other in page["items"]])
        assert feedback_xmins(primary)[0] > 50_000
        apply_fix(console, finding)
        until(lambda: feedback_xmins(primary)[0] < 100)
