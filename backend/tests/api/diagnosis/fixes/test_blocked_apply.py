import contextlib

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.subscriptions import replicating_pair
from tests.support.waiting import until


@pytest.mark.long
def test_apply_goes_on_once_the_session_that_locks_its_table_or_row_has_ended(flavour, new_pg, new_console):
    publisher, subscriber = replicating_pair(new_pg, flavour)
    publisher.sql("INSERT INTO t VALUES (1, 'first')")
    until(lambda: subscriber.value("SELECT count(*) FROM t"))
    console = new_console(subscriber).ready()
    for value, lock, wanted in [
        ("second", "LOCK t IN SHARE MODE", "RowExclusiveLock on public.t"),
        ("third", "SELECT FROM t FOR UPDATE", "a row's lock"),
    ]:
        with contextlib.closing(subscriber.connect(application_name="export")) as holder:
            holder.execute(f"BEGIN; {lock}")
            pid = holder.info.backend_pid
            publisher.sql(f"UPDATE t SET v = '{value}'")
            finding = console.finding("blocked_apply", where=lambda finding, w=wanted: w in finding["evidence"][0])
            assert finding["title"] == f"Subscription sub waits for a lock behind pid {pid} (export)"
            [subscription] = console.get(f"{console.base}/subscriptions")["items"]
            assert subscription["problem"]["detail"] == f"{finding['title']}."
            assert [(each["state"], each["waiting_for_pid"]) for each in subscription["processes"]] == [
                ("lock wait", pid)
            ]
            apply_fix(console, finding)
            until(lambda value=value: subscriber.value("SELECT v FROM t") == value)
        wait_until_gone(console, finding)
