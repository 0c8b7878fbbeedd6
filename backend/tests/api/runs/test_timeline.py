import pytest

from tests.support.waiting import until

TABLES = 45


@pytest.mark.long
@pytest.mark.parametrize(("flavour", "prefix"), [("stock", "%t "), ("stock", "%m [%p] "), ("patched", "%t [%p] ")])
def test_an_imported_log_shows_no_more_autovacuum_workers_than_the_server_has(new_pg, new_console, flavour, prefix):
    pg = new_pg(flavour, autovacuum_max_workers=3, log_autovacuum_min_duration=0, log_line_prefix=prefix)
    console = new_console(pg).ready()
    slow = "autovacuum_vacuum_cost_delay = 10, autovacuum_vacuum_cost_limit = 1, autovacuum_analyze_threshold = 1000000"
    pg.sql(
        *(f"CREATE TABLE t{n} WITH ({slow}) AS SELECT generate_series(1, {1100 + n % 9 * 400})" for n in range(TABLES))
    )
    until(lambda: pg.logged.count('vacuum of table "app.public.t') >= TABLES, timeout=90)
    console.http.post(f"{console.base}/refresh").raise_for_status()
    console.http.post(f"{console.base}/logs", content=pg.log.read_bytes()).raise_for_status()

    for slices in (1, 200):
        timeline = console.get(f"{console.base}/timeline", slices=slices)
        assert 2 <= max(timeline["slices"]["most_slots"]) <= timeline["max_slots"] == 3
        assert max(timeline["slices"]["mean_slots"]) <= 3


@pytest.mark.long
def test_vacuums_that_only_the_counters_saw_are_marked_as_approximate(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t (n int)")
    console = new_console(pg).ready()
    table = console.table("t")
    pg.sql("VACUUM t, t, t")
    console.table("t", where=lambda table: table["vacuums"]["manual_count"] == 3)
    runs = console.runs(3, table_id=table["id"])["items"]
    exact = [run["ended_at"] for run in runs if not run["ended_between"]]
    assert len(exact) == len(set(exact)) > 0
    assert [run["end_approximate"] for run in runs] == [run["ended_between"] is not None for run in runs]
