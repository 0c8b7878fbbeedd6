import collections
import contextlib

import pytest

from tests.support.fixes import wait_until_gone
from tests.support.outcomes import (
    agreed_verdict,
    counter,
    repeating,
    run_check,
)
from tests.support.waiting import until


@pytest.mark.long
def test_three_overlapping_readers_are_named_until_they_stop(flavour, new_pg, new_console, tmp_path):
    pg = new_pg(flavour)
    pg.sql("CREATE UNLOGGED TABLE queue AS SELECT generate_series(1, 3000) AS id")
    console = new_console(pg).ready()
    with contextlib.ExitStack() as stack:
        readers = collections.deque(
            stack.enter_context(contextlib.closing(pg.connect(application_name="report"))) for _ in range(3)
        )
        pids = [reader.info.backend_pid for reader in readers]

        def replace_the_oldest_reader():
            readers[0].execute("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            readers.rotate(-1)
            pg.sql(*["UPDATE queue SET id = -id"] * 4)

        with repeating(replace_the_oldest_reader, 1):
            # A vacuum that runs while an update commits may count a row twice, until the next one.
            wanted = "For the last", "dead rows beside 3,000 live ones"
            finding = console.finding(
                "trailing_horizon", "queue", lambda finding: all(words in str(finding["evidence"]) for words in wanted)
            )
            assert finding["title"].startswith("The xmin horizon of database app trails by")
            assert any(f"behind pid {pid} (report)" in finding["evidence"][0] for pid in pids)
            assert "trails by" in agreed_verdict(console, console.table("queue"), finding)["detail"]
            code, report = run_check(pg, tmp_path)
            assert (code, "queue" in [row["table"]["name"] for row in report["findings"][0]["tables"]]) == (1, True)
        assert counter(pg, "queue", "dead_tuples") >= 10_000
    until(lambda: counter(pg, "queue", "dead_tuples") == 0)
    wait_until_gone(console, finding)
