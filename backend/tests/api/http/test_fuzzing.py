"""Schemathesis on every route. Each gets a request that must succeed, and then generated variations of it."""

from urllib.parse import urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.api.http.examples import VACUUM_LOG, Examples

NEVER_ENDS = "GET /stream"
NEVER_SUCCEED = {
    # This needs a server that is close to wraparound, which test_emergency.py has.
    "POST /servers/{server_id}/emergency",
    # This needs a description of real binaries, which test_check_swap.py has.
    "POST /servers/{server_id}/swap/check",
    # test_single_sign_on.py has a provider for these.
    "GET /session/oidc",
    "GET /session/oidc/callback",
}
# How much of a generated request is replaced by the example's: nothing, its ids, or all but one field of its body.
REALISM = st.sampled_from(["none", "ids", "body", "body"])


def label_of(operation):
    return f"{operation.method.upper()} {operation.path.removeprefix('/api/v1')}"


def confine(body, pg, web):
    """Whatever is generated, the console must reach only this test's server and receiver."""
    for name in ("dsn", "action_dsn"):
        if isinstance(body.get(name), str):
            body[name] = pg.dsn("app")
    if isinstance(receiver := body.get("receiver"), dict):
        if receiver.get("kind") == "mail":
            body["receiver"] = web.webhook()
        else:
            receiver["url"] = f"{web.url}/hook"


def example_case(operation, example):
    case = operation.Case(path_parameters={p.name: example.ids[p.name] for p in operation.path_parameters})
    if operation.path.endswith("/migration"):
        case.query = {"database": "app"}
    elif operation.path.endswith("/logs"):
        case.body, case.media_type = VACUUM_LOG, "application/octet-stream"
    elif operation.body:
        case.body, case.media_type = example.body, "application/json"
    return case


def make_realistic(case, example, realism, draw):
    if realism != "none":
        case.path_parameters = {name: example.ids[name] for name in case.path_parameters or {}}
    if realism == "body" and case.body and isinstance(case.body, dict) and example.body:
        field = draw(st.sampled_from(list(case.body)))
        case.body = example.body | {field: case.body[field]}


@pytest.mark.timeout(1500)
@pytest.mark.parametrize("variations", [0, pytest.param(25, marks=pytest.mark.long)])
def test_every_operation_succeeds_and_no_answer_is_a_server_error_or_outside_the_schema(
    new_pg, new_console, web, variations
):
    pg = new_pg()
    console = new_console(pg.dsn(), "--allow-actions", env={"no_proxy": "127.0.0.1"}).ready()
    examples, faults, refused = Examples(pg, console, web), [], {}

    def send(case, example):
        if len(urlencode(case.query or {}, errors="replace")) > 60_000:
            return None  # The web server hangs up on a head of more than 64 KiB.
        if isinstance(case.body, dict):
            confine(case.body, pg, web)
        response = case.call(headers=example.headers, allow_redirects=False, timeout=90)
        if response.status_code == 201 and case.path.endswith("/servers"):
            console.http.delete(f"/servers/{response.json()['id']}")
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        return response

    def fuzz(operation, example):
        @settings(max_examples=variations, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.data(), REALISM, st.sampled_from(schemathesis.GenerationMode))
        def send_variation(data, realism, mode):
            case = data.draw(operation.as_strategy(generation_mode=mode))
            make_realistic(case, example, realism, data.draw)
            send(case, example)

        send_variation()

    for result in schemathesis.openapi.from_url(f"{console.url}/openapi.json").get_all_operations():
        if (label := label_of(operation := result.ok())) == NEVER_ENDS:
            continue
        with examples.example(*label.split()) as example:
            try:
                if (response := send(example_case(operation, example), example)).status_code >= 300:
                    refused[label] = response.text
                if variations:
                    fuzz(operation, example)
            except BaseExceptionGroup as failures:
                faults.append(f"{label}: {failures.message} {failures.exceptions}"[:1500])
        console.http.patch(console.base, json={"allow_actions": True}).raise_for_status()
    assert not faults, "\n\n".join(faults)
    assert refused.keys() == NEVER_SUCCEED, refused
