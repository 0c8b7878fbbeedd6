from datetime import UTC, datetime, timedelta

from tests.support.console import problem
from tests.support.waiting import until

AGE = "autovacuum_freeze_min_age"


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def states(batch):
    return {row["table"]["name"][-1]: row["state"] for row in batch["items"]}


def policy_named(console, name):
    [policy] = [policy for policy in console.get(f"{console.base}/policies")["items"] if policy["name"] == name]
    return policy


def test_each_partition_has_its_own_outcome_is_listed_under_its_parent_and_is_undone_exactly(pg, console, name):
    pg.partitioned(name, parts=4)
    pg.sql(f"ALTER TABLE {name}_1 SET ({AGE} = '0x10')", f"ALTER TABLE {name}_2 SET ({AGE} = 5)")
    console.table(f"{name}_3")
    body = {"selection": {"tables": [console.table(name)["id"]]}, "set": {AGE: 5, f"toast.{AGE}": 6}}
    assert console.post("/batches/preview", **body)["sql"].count("ALTER TABLE") == 3
    with pg.locked(f"{name}_3", "SHARE UPDATE EXCLUSIVE"):
        batch = console.post("/batches", **body)
    assert states(batch) == {"0": "applied", "1": "applied", "2": "unchanged", "3": "failed"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(4)] == [[f"{AGE}=5"]] * 3 + [None]

    parent_id = console.table(name)["id"]
    assert console.audit(table_id=parent_id) == []
    assert console.audit(table_id=parent_id, with_partitions=True) == batch["items"][::-1]
    assert console.audit(table_id=batch["items"][0]["table"]["id"], with_partitions=True) == batch["items"][:1]
    assert [row["undoable"] for row in batch["items"]] == [True, True, False, False]

    assert states(console.post(f"/batches/{batch['batch_id']}/undo")) == {"0": "applied", "1": "applied"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [None, [f"{AGE}=0x10"], [f"{AGE}=5"]]
    assert "nothing left" in problem(console.http.post(f"{console.base}/batches/{batch['batch_id']}/undo"), 404)


def test_undo_leaves_the_table_that_someone_changed_since(pg, console, name):
    pg.partitioned(name, parts=2)
    console.table(f"{name}_1")
    batch = console.post("/batches", selection={"schema": "public", "pattern": f"{name}_?"}, set={AGE: 5})
    pg.sql(f"ALTER TABLE {name}_1 SET ({AGE} = 7)")
    plan = console.http.post(f"/changes/{batch['items'][1]['id']}/undo/preview", json={"lock_timeout_ms": 77}).json()
    assert plan["lock_timeout_ms"] == 77
    assert (plan["lock"], plan["privilege"]) == ("SHARE UPDATE EXCLUSIVE", "Owning the table")
    assert "Someone has changed" in plan["obstacle"]["detail"]
    assert states(console.post(f"/batches/{batch['batch_id']}/undo")) == {"0": "applied", "1": "refused"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(2)] == [None, [f"{AGE}=7"]]


def test_an_empty_selection_or_one_that_matches_nothing_is_refused(console):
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
    expiry_filter = {"search": f"(expiry) {name}_", "state": ["applied", "refused"]}
    until(lambda: len(console.audit(**expiry_filter)) == 2)
    rows = console.audit(**expiry_filter)
    assert {row["undoes"]: row["state"] for row in rows} == {made[0]["id"]: "applied", made[2]["id"]: "refused"}
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [None, [f"{AGE}=5"], [f"{AGE}=7"]]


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


def test_the_effect_of_a_change_is_compared_with_the_time_before(pg, console, name):
    pg.dirty_table(name, indexes=0, rows=300)
    change = console.alter(console.table(name), reset=["autovacuum_enabled"]).json()
    console.table(name, where=lambda table: table["vacuums"]["auto_count"])
    until(lambda: console.get(f"/changes/{change['id']}/effect")["after"]["autovacuums"])
    effect = console.get(f"/changes/{change['id']}/effect")
    assert (effect["before"]["autovacuums"], effect["after"]["autovacuums"]) == (0, 1)


def test_a_policy_reports_then_corrects_drift_and_covers_a_new_partition(pg, console, name):
    pg.partitioned(name, parts=2)
    console.table(f"{name}_1")
    body = {"name": name, "selection": {"tables": [console.table(name)["id"]]}, "set": {AGE: 5}}
    path = f"{console.base}/policies/{console.post('/policies', 201, **body, enforce=False)['id']}"

    def compliance(covered, drifted, policy_name=name):
        def check():
            console.table(name)
            result = policy_named(console, policy_name)["compliance"]
            return result if result and (result["covered"], result["drifted"]) == (covered, drifted) else None

        return until(check)

    assert compliance(2, 2)["drift"][0]["found"] == {AGE: None}
    assert pg.reloptions(f"{name}_0") is None
    console.http.put(path, json=body).raise_for_status()
    compliance(2, 0)
    pg.sql(f"ALTER TABLE {name}_0 SET ({AGE} = 9); CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT")
    compliance(3, 0)
    assert [pg.reloptions(f"{name}_{n}") for n in range(3)] == [[f"{AGE}=5"]] * 3
    assert len(console.audit(search=f"(policy {name})", kind="reloptions")) == 4

    younger = console.post("/policies", 201, **body | {"name": f"{name} too", "set": {AGE: 6}})
    assert "older policy" in compliance(3, 3, policy_name=younger["name"])["drift"][0]["why"]["detail"]
    for policy_path in (f"{console.base}/policies/{younger['id']}", path):
        console.http.delete(policy_path).raise_for_status()
    assert pg.reloptions(f"{name}_0") == [f"{AGE}=5"]


def test_a_policy_names_its_chosen_tables_and_counts_those_that_are_gone(pg, console, name):
    pg.partitioned(name, parts=2)
    tables = [console.table(f"{name}_{n}") for n in range(2)]
    selection = {"tables": [table["id"] for table in tables]}
    policy = console.post("/policies", 201, name=name, selection=selection, set={AGE: 5}, enforce=False)
    expected = [{key: table[key] for key in ("id", "database", "schema", "name")} for table in tables]
    assert (policy["chosen_tables"], policy["missing_table_count"]) == (expected, 0)
    pg.sql(f"DROP TABLE {name}_0")
    console.table(name, where=lambda _: policy_named(console, name)["missing_table_count"] == 1)
    assert policy_named(console, name)["chosen_tables"] == expected[1:]
    console.http.delete(f"{console.base}/policies/{policy['id']}").raise_for_status()
