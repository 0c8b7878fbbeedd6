import pytest

from tests.support.standbys import catch_up, standby_of


@pytest.mark.long
def test_a_standby_that_receives_its_wal_and_does_not_replay_it_is_not_caught_up(new_pg, new_console):
    primary = new_pg("stock")
    primary.sql("CREATE TABLE t (n int)")
    standby = standby_of(new_pg, "stock", primary, slot="kept")
    console = new_console(primary).ready()
    catch_up(standby, primary)

    def has_health(health):
        def check(page):
            primary.sql("INSERT INTO t VALUES (1)")
            return [slot["health"] for slot in page["items"]] == [health]

        return check

    console.wait_for("slots", has_health("caught_up"))
    standby.admin("SELECT pg_wal_replay_pause()")
    console.wait_for("slots", has_health("replay_behind"))
    standby.admin("SELECT pg_wal_replay_resume()")
    console.wait_for("slots", has_health("caught_up"))
