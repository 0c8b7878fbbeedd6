import pytest

from tests.support import tuning
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.tuning import LAX, statistic
from tests.support.waiting import until

pytestmark = pytest.mark.long


def test_a_partition_set_has_one_finding_whose_fix_has_every_partition_vacuumed_sooner(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    partitions = ["events_1", "events_2"]
    pg.sql(
        "CREATE TABLE events (id int, month int) PARTITION BY LIST (month)",
        "CREATE TABLE events_old PARTITION OF events FOR VALUES IN (1) PARTITION BY RANGE (id)",
        f"CREATE TABLE events_1 PARTITION OF events_old (month DEFAULT 1) DEFAULT WITH ({LAX})",
        f"CREATE TABLE events_2 PARTITION OF events (month DEFAULT 2) FOR VALUES IN (2) WITH ({LAX})",
    )
    tuning.fill_and_delete(pg, *partitions)
    console = new_console(pg).ready()
    finding = console.finding("rare_vacuum")
    assert finding["title"] == "Autovacuum runs too rarely on the partitions of public.events"
    assert sorted(each["table"]["name"] for each in finding["tables"]) == partitions
    assert finding["id"] in [each["id"] for each in console.findings(table_id=console.table("events_2")["id"])]

    apply_fix(console, finding, cancel_autovacuum=True)
    until(lambda: all(statistic(pg, name, "n_dead_tup") == 0 for name in partitions))
    pg.sql("DELETE FROM events WHERE id <= 120000")
    until(lambda: all(statistic(pg, name, "n_dead_tup") == 0 for name in partitions))
    wait_until_gone(console, finding)


@pytest.mark.parametrize("scale_factor", [0.2, 0.5])
def test_one_statement_that_updates_every_row_is_named_as_a_batch_with_no_fix(
    flavour, scale_factor, new_pg, new_console
):
    pg = new_pg(flavour)
    options = f"autovacuum_vacuum_scale_factor = {scale_factor}"
    pg.sql(f"CREATE TABLE t WITH ({options}) AS SELECT generate_series(1, 300000) AS id")
    pg.sql("VACUUM ANALYZE t")
    console = new_console(pg).ready()
    pg.sql("UPDATE t SET id = -id")
    finding = console.finding("rare_vacuum", "t")
    assert (finding["severity"], finding["sql"], finding["reloptions"], finding["plan_steps"]) == (
        "advice",
        None,
        None,
        [],
    )
    assert "One batch updated or deleted 300,000 rows" in finding["evidence"][0]
    until(lambda: statistic(pg, "t", "n_dead_tup") == 0)
    assert tuning.wait_for_plan(console, lambda plan: plan["measured_seconds"] >= 5)["steps"] == []
