import pytest

from tests.support.fixes import wait_until_gone
from tests.support.standbys import monitor
from tests.support.subscriptions import replicating_pair, write_wal
from tests.support.waiting import until


@pytest.mark.long
def test_the_slot_catches_up_once_the_lock_on_its_named_subscriber_is_gone(flavour, new_pg, new_console):
    publisher, subscriber = replicating_pair(new_pg, flavour, wal_receiver_status_interval=1)
    console = new_console(publisher).ready()
    monitor(console, subscriber, "reports")
    with subscriber.locked("t"):
        publisher.sql("INSERT INTO t VALUES (1)")
        write_wal(publisher)
        finding = console.finding(
            "lagging_slot",
            where=lambda finding: "waits for a lock" in finding["fix"] and len(finding["evidence"]) == 3,
        )
        assert finding["evidence"][-1] == "The consumer is subscription sub on reports."
    until(lambda: publisher.value("SELECT pg_current_wal_lsn() - confirmed_flush_lsn < 1e6 FROM pg_replication_slots"))
    wait_until_gone(console, finding)
