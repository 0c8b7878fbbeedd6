"""No request, however large or odd, stalls the console."""

import asyncio
import contextlib
import json
import re
import select
import socket
import threading

import httpx2
import pytest
from fastapi import FastAPI
from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import Request
from starlette.responses import JSONResponse

from pgvac.api.http.bounds import OverLimit, check_json
from pgvac.api.http.guard import Guard
from pgvac.app import create_app
from pgvac.settings import Settings
from tests.support.console import Console, problem
from tests.support.waiting import until

AS_JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def idle_console(tmp_path_factory):
    console = Console(tmp_path_factory.mktemp("alone"))
    yield console
    assert console.stop() == 0
    assert "Traceback" not in console.output


@pytest.fixture(scope="module")
def document(idle_console):
    return idle_console.http.get(f"{idle_console.url}/openapi.json").json()


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            yield method, re.sub(r"{\w+}", "x", path), body and body["schema"]


def parts(document, schema, name):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        schema = document["components"]["schemas"][name]
    yield name, schema
    for inner in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *filter(None, [schema.get("items")])):
        yield from parts(document, inner, name)
    for field, inner in schema.get("properties", {}).items():
        yield from parts(document, inner, f"{name}.{field}")


def test_every_list_mapping_and_text_of_every_body_has_a_limit(document):
    def bounded(schema):
        return {
            "array": "maxItems" in schema,
            "object": "maxProperties" in schema or schema.get("additionalProperties") is False,
            "string": bool({"maxLength", "enum", "const"} & schema.keys()) or schema.get("format") == "date-time",
        }.get(schema.get("type"), True)

    fields = [part for _, path, body in operations(document) if body for part in parts(document, body, path)]
    assert len(fields) > 100
    assert [name for name, schema in fields if not bounded(schema)] == []


def test_every_route_counts_a_body_before_it_looks_at_the_caller_or_a_value(idle_console, document):
    bodies = {
        "too many values": json.dumps({"set": {str(n): [] for n in range(75_000)}}),
        "nested too deeply": "[" * 17 + "]" * 17,
        "NUL": "[[1]]".encode("utf-16"),
    }
    routes = [(method, path) for method, path, body in operations(document) if body]
    assert len(routes) > 20
    with idle_console.client() as anonymous:
        for method, path in routes:
            for words, body in bodies.items():
                assert words in problem(
                    anonymous.request(method, idle_console.url + path, content=body, headers=AS_JSON), 422
                )


def test_every_route_counts_parameters_and_headers(idle_console, document):
    with idle_console.client() as anonymous:
        for method, path, _ in operations(document):
            assert "100" in problem(anonymous.request(method, f"{idle_console.url}{path}?{'a&' * 100}a"), 414)
            assert "200" in problem(anonymous.request(method, idle_console.url + path, headers=[("a", "b")] * 201), 431)


def test_a_mapping_is_counted_before_its_values_are_validated(idle_console):
    body = {"set": {str(n): [] for n in range(5000)}}
    server_id = idle_console.http.post("/servers", json={"dsn": f"host={idle_console.data_dir}"}).json()["id"]
    response = idle_console.http.post(f"/servers/{server_id}/settings/preview", json=body)
    assert "set: Give at most 100 items, not 5,000" in problem(response, 422)


def test_the_ids_of_ten_thousand_tables_are_within_the_bounds(idle_console):
    body = {"kind": "vacuum", "tables": [f"4294967295.{2**32 - n}.99" for n in range(10_000)]}
    assert "no such server" in problem(idle_console.http.post("/servers/x/jobs", json=body), 404)


@given(st.lists(st.text('"\\[{,u'), max_size=5), st.integers(14, 17))
def test_what_is_inside_a_text_is_not_counted(texts, depth):
    body = texts
    for _ in range(depth - 1):
        body = [*texts, body]
    with pytest.raises(OverLimit, match="deeply") if depth > 16 else contextlib.nullcontext():
        check_json(json.dumps(body).encode())


def test_large_bodies_that_never_end_take_limited_room_and_keep_no_small_one_out(idle_console):
    head = b"POST /api/v1/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000001\r\n\r\n"
    with contextlib.ExitStack() as stack:
        address = "127.0.0.1", httpx2.URL(idle_console.url).port
        links = [stack.enter_context(socket.create_connection(address, timeout=30)) for _ in range(40)]
        for link in links:
            link.sendall(head + b" " * 1_000_000)
        refused = until(lambda: select.select(links, [], [], 0)[0])
        assert refused[0].recv(100).startswith(b"HTTP/1.1 503")
        problem(idle_console.http.post("/session", json={"name": "a", "password": "b"}), 401)
    until(lambda: idle_console.http.post("/session", content=b" " * 1_000_000, headers=AS_JSON).status_code == 422)


def get_all(app, *paths, **options):
    async def at_once():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
            return await asyncio.gather(*(client.get(path, **options) for path in paths))

    return [response.json() for response in asyncio.run(at_once())]


def test_a_cookie_with_backslashes_is_not_parsed():
    async def cookies(scope, receive, send):
        await JSONResponse(Request(scope).cookies)(scope, receive, send)

    assert get_all(Guard(cookies, ()), "/", headers={"Cookie": r'a=1; b="\\\\"; c=3'}) == [{"a": "1", "c": "3"}]


@pytest.mark.parametrize(("limit", "max_at_once"), [(999, 3), (10_000, 1)])
def test_large_pages_are_made_one_at_a_time(limit, max_at_once):
    making = []

    async def page(scope, receive, send):
        making.append(scope)
        for _ in range(100):
            await asyncio.sleep(0)
        at_once = len(making)
        making.pop()
        await JSONResponse(at_once)(scope, receive, send)

    assert max(get_all(Guard(page, ()), *[f"/?limit={limit}"] * 3)) == max_at_once


def test_the_description_is_made_once_and_off_the_event_loop(monkeypatch):
    threads, make = [], FastAPI.openapi
    monkeypatch.setattr(FastAPI, "openapi", lambda app: threads.append(threading.current_thread()) or make(app))
    first, second = get_all(create_app(Settings(), None), "/openapi.json", "/openapi.json")
    assert (first == second, len(threads), threading.current_thread() in threads) == (True, 1, False)
