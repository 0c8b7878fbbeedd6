"""Schemathesis, on every route, with the ids of real things so that requests get past the first check."""

from urllib.parse import urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support.console import ADMIN_TOKEN


def real_ids(console, web):
    table, edit = console.table("t"), {"set": {"autovacuum_freeze_min_age": 5}, "selection": {"pattern": "t"}}
    batch, user = console.post("/batches", **edit), {"name": "u", "role": "viewer", "password": "a long password"}
    return {
        "server_id": console.server["id"],
        "table_id": table["id"],
        "batch_id": batch["batch_id"],
        "change_id": batch["items"][0]["id"],
        "policy_id": console.post("/policies", 201, name="p", **edit)["id"],
        "window_id": console.post("/windows", 201, name="w", cron="0 0 29 2 *", minutes=1, choose="age")["id"],
        "job_id": console.run_job(table)["id"],
        "run_id": console.runs(1)["items"][0]["id"],
        "user_id": console.http.post("/users", json=user).json()["id"],
        "route_id": console.http.post("/alerts/routes", json={"name": "r", "receiver": web.webhook()}).json()["id"],
    }


def confine(body, pg, web):
    """Whatever is generated, the console must reach only this test's server and receiver."""
    for name in ("dsn", "action_dsn"):
        if isinstance(body.get(name), str):
            body[name] = pg.dsn()
    if isinstance(receiver := body.get("receiver"), dict):
        if receiver.get("kind") == "mail":
            body["receiver"] = web.webhook()
        else:
            receiver["url"] = f"{web.url}/hook"


@pytest.mark.long
@pytest.mark.timeout(1500)
def test_no_request_gives_a_server_error_or_an_answer_outside_the_schema(new_pg, new_console, web):
    pg = new_pg()
    pg.dirty_table("t", rows=1000)
    console = new_console(pg.dsn(), "--allow-actions", env={"no_proxy": "127.0.0.1"}).ready()
    console.seen("findings", lambda _: True)
    ids, faults, succeeded = real_ids(console, web), [], set()
    operations = [
        found.ok() for found in schemathesis.openapi.from_url(f"{console.url}/openapi.json").get_all_operations()
    ]
    # The stream never ends. What removes things goes last.
    operations = sorted((o for o in operations if not o.path.endswith("/stream")), key=lambda o: o.method == "delete")

    def send(case, real):
        if len(urlencode(case.query or {}, errors="replace")) > 60_000:
            return  # The web server hangs up on a head of more than 64 KiB.
        if real:
            case.path_parameters = {name: ids.get(name, value) for name, value in (case.path_parameters or {}).items()}
        if isinstance(case.body, dict):
            confine(case.body, pg, web)
            if real and isinstance(case.body.get("tables"), list):
                case.body["tables"] = [ids["table_id"]]
        response = case.call(headers={"Authorization": f"Bearer {ADMIN_TOKEN}"}, allow_redirects=False, timeout=90)
        if response.status_code < 300:
            succeeded.add(case.operation.label)
        if response.status_code == 201 and case.path.endswith("/servers"):
            console.http.delete(f"/servers/{response.json()['id']}")
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

    for operation in operations:
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)
        chosen = settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        try:
            chosen(given(cases, st.sampled_from([True, True, True, False]))(lambda case, real: send(case, real)))()
        except BaseExceptionGroup as failures:
            faults.append(f"{operation.label}: {failures.message} {failures.exceptions}"[:1500])
        console.http.patch(console.base, json={"allow_actions": True})
    assert not faults, "\n\n".join(faults)
    assert len(succeeded) > len(operations) * 0.6, succeeded
