from datetime import UTC, datetime, timedelta

from tests.support.console import problem
from tests.support.waiting import until

AGE = "autovacuum_freeze_min_age"


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def states(batch):
    return {row["table"]["name"][-1]: row["state"] for row in batch["items"]}


def test_a_partition_set_has_a_result_for_each_and_is_undone_exactly(pg, console, name):
    pg.partitioned(name, parts=4)
    pg.sql(f"ALTER TABLE {name}_1 SET ({AGE} = '0x10')", f"ALTER TABLE {name}_2 SET ({AGE} = 5)")
    console.table(f"{name}_3")
    body = {"selection": {"tables": [console.table(name)["id"]]}, "set": {AGE: 5, f"toast.{AGE}": 6}}
    assert console.post("/batches/preview", **body)["sql"].count("ALTER TABLE") == 3
    with pg.locked(f"{name}_3", "SHARE UPDATE EXCLUSIVE"):
        batch = console.post("/batches", **body)
    assert states(batch) == {"0": "applied", "1": "applied", "2": "unchanged", "3": "failed"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(4)] == [[f"{AGE}=5"]] * 3 + [None]

    assert states(console.post(f"/batches/{batch['batch_id']}/undo")) == {"0": "applied", "1": "applied"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [None, [f"{AGE}=0x10"], [f"{AGE}=5"]]
    assert "nothing left" in problem(console.http.post(f"{console.base}/batches/{batch['batch_id']}/undo"), 404)


def test_undo_leaves_the_table_that_someone_changed_since(pg, console, name):
    pg.partitioned(name, parts=2)
    console.table(f"{name}_1")
    batch = console.post("/batches", selection={"schema": "public", "pattern": f"{name}_?"}, set={AGE: 5})
    pg.sql(f"ALTER TABLE {name}_1 SET ({AGE} = 7)")
    plan = console.http.post(f"/changes/{batch['items'][1]['id']}/undo/preview").json()
    assert "Someone has changed" in plan["obstacle"]["detail"]
    assert states(console.post(f"/batches/{batch['batch_id']}/undo")) == {"0": "applied", "1": "refused"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(2)] == [None, [f"{AGE}=7"]]


def test_a_selection_must_say_something_and_match(console):
    for selection, words in (({}, "empty"), ({"pattern": "%"}, "No table"), ({"schema": "pg_catalog"}, "No table")):
        response = console.http.post(f"{console.base}/batches", json={"selection": selection, "set": {AGE: 5}})
        assert words in problem(response, 422)


def test_a_change_expires_unless_it_was_kept_or_changed_since(pg, console, name):
    pg.partitioned(name)
    tables = [console.table(f"{name}_{n}") for n in range(3)]
    assert "future" in problem(console.alter(tables[0], set={AGE: 5}, expires_at=in_seconds(-1)), 422)
    made = console.post("/batches", selection={"pattern": f"{name}_*"}, set={AGE: 5}, expires_at=in_seconds(5))["items"]
    console.http.delete(f"/changes/{made[1]['id']}/expiry").raise_for_status()
    pg.sql(f"ALTER TABLE {name}_2 SET ({AGE} = 7)")
    rows = until(
        lambda: (
            found
            if len(found := console.audit(search=f"(expiry) {name}_", state=["applied", "refused"])) == 2
            else None
        )
    )
    assert {row["undoes"]: row["state"] for row in rows} == {made[0]["id"]: "applied", made[2]["id"]: "refused"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [None, [f"{AGE}=5"], [f"{AGE}=7"]]


def test_two_changes_to_one_value_unwind_whichever_expires_first(pg, console, name):
    pg.sql(f"CREATE TABLE {name} ()")
    table = console.table(name)
    first = console.alter(table, set={AGE: 1}, expires_at=in_seconds(3)).json()
    console.alter(table, set={AGE: 2}, expires_at=in_seconds(4)).raise_for_status()
    until(lambda: console.audit(table_id=table["id"], search="(expiry)", state="applied")[1:])
    assert (pg.reloptions(name), console.audit(table_id=table["id"])[0]["undoes"]) == (None, first["id"])


def test_tables_of_another_owner_hold_up_neither_a_batch_nor_a_policy(pg, console, name):
    pg.partitioned(name, parts=22)
    pg.admin(*(f"ALTER TABLE {name}_{n} OWNER TO postgres" for n in range(22) if n != 9), database="app")
    console.table(f"{name}_21")
    selection = {"pattern": f"{name}_*"}
    assert console.post("/batches", selection=selection, set={AGE: 4})["items"][-1]["state"] == "applied"
    policy = console.post("/policies", 201, name=name, selection=selection, set={AGE: 5})
    until(lambda: pg.reloptions(f"{name}_9") == [f"{AGE}=5"])
    console.http.delete(f"{console.base}/policies/{policy['id']}").raise_for_status()
    assert len(console.audit(search=f"(policy {name})", kind="reloptions")) == 1


def test_the_effect_of_a_change_is_set_against_the_time_before(pg, console, name):
    pg.dirty_table(name, indexes=0, rows=300)
    change = console.alter(console.table(name), reset=["autovacuum_enabled"]).json()
    console.table(name, where=lambda table: table["vacuums"]["auto_count"])
    effect = until(lambda: e if (e := console.get(f"/changes/{change['id']}/effect"))["after"]["autovacuums"] else None)
    assert (effect["before"]["autovacuums"], effect["after"]["autovacuums"]) == (0, 1)


def test_a_policy_reports_then_corrects_drift_and_covers_a_new_partition(pg, console, name):
    pg.partitioned(name, parts=2)
    console.table(f"{name}_1")
    body = {"name": name, "selection": {"tables": [console.table(name)["id"]]}, "set": {AGE: 5}}
    path = f"{console.base}/policies/{console.post('/policies', 201, **body, enforce=False)['id']}"

    def compliance(covered, drifted, of=name):
        def look():
            console.table(name)
            [found] = [p["compliance"] for p in console.get(f"{console.base}/policies")["items"] if p["name"] == of]
            return found if found and (found["covered"], found["drifted"]) == (covered, drifted) else None

        return until(look)

    assert compliance(2, 2)["drift"][0]["found"] == {AGE: None}
    assert pg.reloptions(f"{name}_0") is None
    console.http.put(path, json=body).raise_for_status()
    compliance(2, 0)
    pg.sql(f"ALTER TABLE {name}_0 SET ({AGE} = 9); CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT")
    compliance(3, 0)
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [[f"{AGE}=5"]] * 3
    assert len(console.audit(search=f"(policy {name})", kind="reloptions")) == 4

    rival = console.post("/policies", 201, **body | {"name": f"{name} too", "set": {AGE: 6}})
    assert "older policy" in compliance(3, 3, of=rival["name"])["drift"][0]["why"]["detail"]
    for one in (f"{console.base}/policies/{rival['id']}", path):
        console.http.delete(one).raise_for_status()
    assert pg.reloptions(f"{name}_0") == [f"{AGE}=5"]
