import signal
from datetime import UTC, datetime

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def test_a_window_takes_the_tables_that_need_it_and_fit_and_reports_the_rest(pg, console, name):
    pg.dirty_table(f"{name}_clean", indexes=0, rows=20_000)
    for table, rows in ((name, 300), (f"{name}_big", 400_000)):
        pg.dirty_table(table, indexes=0, rows=rows)
    pg.sql(f"DELETE FROM {name}_big WHERE id % 2 = 0")
    console.table(f"{name}_big", where=lambda table: table["dead_rows"] > 1000)
    body = {"name": name, "cron": "0 3 29 2 *", "time_zone": "Asia/Kathmandu", "minutes": 1, "choose": "dead_rows"}
    body |= {"selection": {"pattern": f"{name}*"}, "options": {"cost_delay_ms": 100, "cost_limit": 2}}
    assert "FULL" in problem(console.http.post(f"{console.base}/windows", json=body | {"options": {"full": True}}), 422)
    plan = console.post("/windows/preview", **body)
    assert [(candidate["table"]["name"], bool(candidate["why"])) for candidate in plan["tables"]] == [
        (name, False),
        (f"{name}_big", True),
    ]

    window = console.post("/windows", 201, **body)
    assert window["next_at"].endswith("-02-28T21:15:00Z")
    by_id = body | {"name": f"{name} by id", "selection": {"tables": [console.table(name)["id"]]}}
    other = console.post("/windows", 201, **by_id)
    assert [table["name"] for table in other["chosen_tables"]] == [name]
    console.http.delete(f"{console.base}/windows/{other['id']}").raise_for_status()
    with pg.locked(name):
        job_id = console.post(f"/windows/{window['id']}/openings", 201)["job_id"]
        refusal = console.http.post(f"{console.base}/windows/{window['id']}/openings")
        assert ("not ended" in problem(refusal, 409), refusal.json()["job_id"]) == (True, job_id)
    console.job(job_id)
    [report] = console.get(f"{console.base}/windows/{window['id']}/openings")["items"]
    assert (report["job"]["step_counts"], report["left_out"][0]["table"]["name"]) == ({"succeeded": 1}, f"{name}_big")
    console.http.delete(f"{console.base}/windows/{window['id']}").raise_for_status()
    pg.sql(f"DROP TABLE {name}_big, {name}_clean")


def test_stale_statistics_take_a_partitioned_table_and_age_freezes(pg, console, name):
    pg.partitioned(name, parts=1)
    pg.sql(f"INSERT INTO {name} SELECT 0 FROM generate_series(1, 500)", f"ANALYZE {name}_0")
    parent = console.table(name, where=lambda table: table["rows"])
    pg.use_xids(300)
    console.table(name)
    body = {"name": name, "cron": "0 3 * * *", "minutes": 60, "selection": {"tables": [parent["id"]]}}
    assert console.post("/windows/preview", **body, choose="stale_statistics")["sql"].endswith(f'"{name}";')
    assert console.post("/windows/preview", **body, choose="age")["sql"] is None
    assert "VACUUM (FREEZE" in console.post("/windows/preview", **body, choose="age", min_share=1e-6)["sql"]


@pytest.mark.long
@pytest.mark.timeout(300)
def test_the_schedule_opens_a_window_once_and_an_opening_with_no_console_is_reported(new_pg, new_console):
    pg = new_pg()
    pg.dirty_table("t", indexes=0, rows=300)
    console = new_console(pg).ready()
    console.table("t")
    window = console.post("/windows", 201, name="w", cron="* * * * *", minutes=1, choose="dead_rows")

    def reports():
        return console.get(f"{console.base}/windows/{window['id']}/openings")["items"]

    [first] = until(reports, timeout=90)
    assert (first["opens_at"], console.job(first["job_id"])["state"]) == (window["next_at"], "succeeded")
    console.stop(signal.SIGKILL)
    until(lambda: (datetime.now(UTC) - datetime.fromisoformat(first["opens_at"])).total_seconds() > 121, timeout=150)
    console = new_console(pg).ready()
    late, missed, _ = until(lambda: listed if len(listed := reports()) == 3 else None)
    assert (late["missed"], missed["missed"]["detail"]) == (None, "No console was running.")
    assert pg.value("SELECT pg_stat_get_vacuum_count('t'::regclass)") == 2
