import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import agreed_verdict, counter, run_check
from tests.support.waiting import until


def replace_every_row(pg, names, rounds):
    """Waits for an autovacuum after each round."""
    for _ in range(rounds):
        counts = {name: counter(pg, name, "autovacuum_count") for name in names}
        pg.sql(*(f"UPDATE {name} SET id = id + 2000" for name in names))
        until(
            lambda counts=counts: all(counter(pg, name, "autovacuum_count") > count for name, count in counts.items())
        )


@pytest.mark.long
def test_the_indexes_of_two_tables_stop_growing_once_the_option_is_reset(flavour, new_pg, new_console, tmp_path):
    pg, names = new_pg(flavour), ("a", "b")
    for name in names:
        pg.sql(
            f"CREATE TABLE {name} WITH (vacuum_index_cleanup = off) AS SELECT generate_series(1, 2000) AS id",
            f"CREATE INDEX ON {name} (id)",
        )

    def index_bytes():
        return min(pg.value(f"SELECT pg_indexes_size('{name}')") for name in names)

    at_first = index_bytes()
    replace_every_row(pg, names, 6)
    bloated = index_bytes()
    assert bloated > 4 * at_first
    console = new_console(pg).ready()
    finding = console.finding("skipped_index_cleanup", where=lambda finding: finding["table_count"] == 2)
    assert "vacuum_index_cleanup is off" in finding["evidence"][0]
    verdict = agreed_verdict(console, console.table("b"), finding, waits_for_vacuum=False)
    assert "vacuum_index_cleanup" in verdict["detail"]
    code, report = run_check(pg, tmp_path, "--seconds", "0")
    assert (code, report["findings"][0]["table_count"]) == (1, 2)

    assert [row["state"] for row in apply_fix(console, finding)["items"]] == ["applied", "applied"]
    # A deleted index page can be reused only after a later vacuum.
    replace_every_row(pg, names, 3)
    settled = index_bytes()
    replace_every_row(pg, names, 3)
    assert index_bytes() - settled < (bloated - at_first) / 6
    wait_until_gone(console, finding)
