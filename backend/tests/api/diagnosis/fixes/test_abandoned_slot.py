import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.standbys import catch_up, standby_of
from tests.support.subscriptions import write_wal
from tests.support.waiting import until

pytestmark = pytest.mark.long


def has_wal_file(pg, name):
    return pg.value(f"SELECT count(*) FROM pg_ls_waldir() WHERE name = '{name}'")


@pytest.mark.parametrize("on_standby", [False, True])
def test_dropping_the_slot_lets_the_server_remove_its_wal(on_standby, flavour, new_pg, new_console):
    primary = new_pg(flavour)
    pg = standby_of(new_pg, flavour, primary, slot="feed") if on_standby else primary
    pg.admin("SELECT pg_create_physical_replication_slot('left_over', true)")
    kept_file = primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")

    def checkpoint():
        primary.admin("CHECKPOINT")
        if on_standby:
            catch_up(pg, primary)
            pg.admin("CHECKPOINT")

    write_wal(primary, 40)
    checkpoint()
    console = new_console(pg.dsn(), "--allow-actions").ready()
    finding = console.finding("abandoned_slot")
    assert has_wal_file(pg, kept_file)
    apply_fix(console, finding)
    until(lambda: primary.use_xids() or checkpoint() or not has_wal_file(pg, kept_file))
    wait_until_gone(console, finding)
