import contextlib
import re
import socket
import subprocess

import httpx2
import pytest

from tests.support.accounts import PASSWORD, signed_in
from tests.support.console import ADMIN_TOKEN, PGVAC, SLOW, Console, clean_env, problem
from tests.support.waiting import until

NEED_NO_SIGN_IN = {
    ("get", "/session"),
    ("post", "/session"),
    ("post", "/setup"),
    ("get", "/session/oidc"),
    ("get", "/session/oidc/callback"),
}
OWN_ACCOUNT = {
    ("delete", "/session"),
    ("put", "/session/password"),
    ("post", "/tokens"),
    ("patch", "/tokens/{token_id}"),
    ("delete", "/tokens/{token_id}"),
}

READ_ONLY_POSTS = ("/preview", "/check", "/refresh", "/simulation", "/space", "/way-back")
# These change only pgvac's own store, or stop what it does.
CHANGE_ONLY_PGVAC = {
    ("post", "/servers"),
    ("patch", "/servers/{server_id}"),
    ("delete", "/servers/{server_id}"),
    ("post", "/servers/{server_id}/logs"),
    ("delete", "/servers/{server_id}/log-imports/{import_id}"),
    ("put", "/servers/{server_id}/queue"),
    ("put", "/servers/{server_id}/findings/{finding_id}/snooze"),
    ("delete", "/servers/{server_id}/findings/{finding_id}/snooze"),
    ("delete", "/servers/{server_id}/policies/{policy_id}"),
    ("delete", "/servers/{server_id}/windows/{window_id}"),
    ("delete", "/changes/{change_id}/expiry"),
    ("delete", "/servers/{server_id}/batches/{batch_id}/expiry"),
    ("post", "/jobs/{job_id}/cancel"),
}


@pytest.fixture(scope="module")
def unreached(tmp_path_factory):
    """A console with one server, which is never reached."""
    folder = tmp_path_factory.mktemp("bare")
    console = Console(folder, f"host={folder}", "--allowed-host", "pgvac.example")
    yield console
    console.stop()


def operations(console):
    paths = httpx2.get(f"{console.url}/openapi.json", timeout=60, trust_env=False).json()["paths"]
    pairs = {(method, path.removeprefix("/api/v1")) for path in paths if "/api/" in path for method in paths[path]}
    assert len(pairs) > 30
    return pairs


def call(console, client, method, path):
    filled = re.sub(r"\{\w+\}", "x", path.replace("/servers/{server_id}", console.base))
    return client.request(method, filled, json={})


def test_every_route_refuses_a_caller_who_is_not_signed_in(unreached):
    for client in (unreached.client(), unreached.client("wrong")):
        for method, path in operations(unreached) - NEED_NO_SIGN_IN:
            problem(call(unreached, client, method, path), 401)


def test_every_changing_route_refuses_a_viewer(unreached):
    _, viewer = signed_in(unreached, "vera", "viewer")
    for method, path in operations(unreached) - NEED_NO_SIGN_IN - OWN_ACCOUNT:
        if method != "get" and not path.endswith("/simulation"):  # That one only reads the store.
            assert "role" in problem(call(unreached, viewer, method, path), 403), path


def test_every_route_that_changes_a_server_refuses_a_read_only_one(new_pg, new_console):
    """A new route fails here until it is given a request below, or listed as changing only pgvac."""
    pg = new_pg(log_statement="all")
    pg.dirty_table("t")
    console = new_console(pg, "--max-jobs", "1").ready()
    table, edit = console.table("t"), {"set": {"autovacuum_freeze_min_age": 5}}
    many = edit | {"selection": {"pattern": "t"}}
    policy = many | {"name": "p"}
    window = {"name": "w", "cron": "0 0 29 2 *", "minutes": 1, "choose": "age"}
    batch = console.post("/batches", **many)
    running = console.start_job(table, **SLOW)
    ids = {
        "server_id": console.server["id"],
        "table_id": table["id"],
        "batch_id": batch["batch_id"],
        "change_id": batch["items"][0]["id"],
        "policy_id": console.post("/policies", 201, **policy | {"enforce": False})["id"],
        "window_id": console.post("/windows", 201, **window)["id"],
        "job_id": console.start_job(table),
        "run_id": console.vacuum(until(lambda: pg.vacuum_pid("t")))["id"],
        "import_id": "x",
        "application_id": "x",  # The server is refused before the plan is looked up.
    }
    bodies = {"policies": policy, "{policy_id}": policy, "{window_id}": window, "{job_id}": {"priority": 1}}
    console.http.patch(console.base, json={"allow_actions": False}).raise_for_status()
    logged, refused = len(pg.logged), 0
    for method, path in operations(console) - NEED_NO_SIGN_IN - OWN_ACCOUNT:
        if (
            method == "get"
            or path.endswith(READ_ONLY_POSTS)
            or path.startswith(("/users", "/alerts"))
            or (method, path) in CHANGE_ONLY_PGVAC
        ):
            continue
        response = console.http.request(method, path.format(**ids), json=bodies.get(path.rpartition("/")[2], {}))
        assert "read-only" in problem(response, 403), path
        refused += 1
    assert len(console.audit(state="refused", search="read-only")) == refused > 14
    assert not re.search(r"statement: (ALTER|VACUUM|CREATE)", pg.logged[logged:])
    assert console.http.post(f"/jobs/{running}/cancel").status_code == 202


def test_no_route_gives_a_viewer_another_sessions_query(new_pg, new_console):
    pg = new_pg(autovacuum_freeze_max_age=100_000)
    pg.dirty_table("t")
    console = new_console(pg).ready()
    _, viewer = signed_in(console, "vera", "viewer")
    ids = {"server_id": console.server["id"], "table_id": console.table("t")["id"]}
    with contextlib.closing(pg.connect()) as holder, pg.running("VACUUM (DISABLE_PAGE_SKIPPING) t", delay_ms=100):
        holder.execute("BEGIN; SELECT pg_current_xact_id(), 'hunter2'")
        until(lambda: pg.vacuum_pid("t"))
        with pg.sending("ALTER TABLE t ADD pin text DEFAULT 'hunter2'") as pid:
            pg.use_xids(101_000)
            for path in ("horizon", "horizon/history", "locks", "emergency"):
                console.wait_for(path, lambda page: "hunter2" in str(page))
            paths = [path for method, path in operations(console) if method == "get" and path != "/stream"]
            known = [path.format(**ids) for path in paths if set(re.findall(r"{(\w+)}", path)) <= ids.keys()]
            assert [path for path in known if "hunter2" in viewer.get(path).text] == []
            console.clear("cancel", pid=pid)
    assert "hunter2" not in viewer.get(f"{console.base}/changes").text


def test_an_operator_manages_neither_servers_nor_users(unreached):
    _, operator = signed_in(unreached, "otto", "operator")
    for method, path in operations(unreached):
        if "/users" in path or (method != "get" and path in ("/servers", "/servers/check", "/servers/{server_id}")):
            assert "admin" in problem(call(unreached, operator, method, path), 403), path


def test_the_set_up_link_works_once_and_a_new_one_recovers_an_admin(new_console):
    console = new_console()
    client = console.client()
    body = {"secret": re.search(r"/setup#(\S+)", console.output)[1], "name": "ada", "password": PASSWORD}
    assert client.get("/session").json().items() >= {"caller": None, "needs_setup": True, "demo": False}.items()
    problem(client.post("/setup", json=body | {"secret": "guess"}), 403)
    assert "at least 10" in problem(client.post("/setup", json=body | {"password": "short"}), 422)
    cookie = client.post("/setup", json=body).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert client.get("/session").json()["caller"]["role"] == "admin"
    assert "already used" in problem(console.client().post("/setup", json=body | {"name": "eve"}), 403)
    problem(client.post("/demo/session"), 404)

    [ada] = console.get("/users")["items"]
    assert "only admin" in problem(client.patch(f"/users/{ada['id']}", json={"role": "viewer"}), 409)
    link = subprocess.check_output([PGVAC, "admin-link", "--data-dir", console.data_dir], text=True, env=clean_env())
    again = body | {"secret": link.strip().partition("#")[2], "password": "a new password"}
    console.client().post("/setup", json=again).raise_for_status()
    problem(client.get("/servers"), 401)
    problem(client.post("/session", json={"name": "ada", "password": PASSWORD}), 401)


def test_signing_out_and_changing_the_password_end_sessions(unreached):
    _, client = signed_in(unreached, "sam", "viewer")
    stolen = unreached.client()
    stolen.cookies = dict(client.cookies)
    refused = client.put("/session/password", json={"current": "wrong", "password": "another password"})
    assert (refused.status_code, refused.json()["errors"][0]["path"]) == (401, ["current"])
    client.put("/session/password", json={"current": PASSWORD, "password": "another password"}).raise_for_status()
    assert (client.get("/servers").status_code, stolen.get("/servers").status_code) == (200, 401)
    stolen.cookies = dict(client.cookies)
    client.delete("/session").raise_for_status()
    problem(stolen.get("/servers"), 401)


def test_wrong_passwords_are_limited_for_one_name_at_one_address_until_an_admin_sets_a_new_one(unreached):
    lena, _ = signed_in(unreached, "lena", "viewer")

    def attempt(password, address):
        body = {"name": "lena", "password": password}
        return unreached.client().post("/session", json=body, headers={"X-Forwarded-For": address})

    assert [attempt("wrong", "192.0.2.1").status_code for _ in range(11)] == [401] * 10 + [429]
    refused = attempt(PASSWORD, "192.0.2.1")
    assert ("too many" in problem(refused, 429), 800 < int(refused.headers["Retry-After"]) <= 901) == (True, True)
    assert attempt(PASSWORD, "192.0.2.2").status_code == 204

    assert "set a new password" in problem(attempt(PASSWORD, "192.0.2.1"), 429)
    unreached.http.patch(f"/users/{lena['id']}", json={"password": "another password"}).raise_for_status()
    assert attempt("another password", "192.0.2.1").status_code == 204


def test_a_token_never_outranks_or_outlives_its_owner(unreached):
    user, client = signed_in(unreached, "tom", "operator")
    problem(client.post("/tokens", json={"name": "ci", "role": "admin"}), 403)
    issued = client.post("/tokens", json={"name": "ci", "role": "operator"}).json()
    script = unreached.client(issued["secret"])
    assert script.get("/session").json()["caller"]["role"] == "operator"
    assert issued["secret"] not in client.get("/tokens").text
    problem(script.post("/tokens", json={"name": "more", "role": "viewer"}), 403)
    problem(signed_in(unreached, "not tom", "operator")[1].delete(f"/tokens/{issued['id']}"), 404)
    unreached.http.patch(f"/users/{user['id']}", json={"role": "viewer"}).raise_for_status()
    assert script.get("/session").json()["caller"]["role"] == "viewer"
    client.delete(f"/tokens/{issued['id']}").raise_for_status()
    problem(script.get("/servers"), 401)
    stored = b"".join(file.read_bytes() for file in unreached.data_dir.iterdir())
    assert not any(secret.encode() in stored for secret in (issued["secret"], PASSWORD, ADMIN_TOKEN))


def test_an_admins_token_cannot_add_a_user_or_set_a_password(unreached):
    user, client = signed_in(unreached, "root", "admin")
    script = unreached.client(client.post("/tokens", json={"name": "ci", "role": "admin"}).json()["secret"])
    problem(script.post("/users", json={"name": "back door", "role": "admin", "password": PASSWORD}), 403)
    problem(script.patch(f"/users/{user['id']}", json={"password": "taken over now"}), 403)


def test_another_site_cannot_use_a_session(unreached):
    _, client = signed_in(unreached, "cathy", "admin")
    body = {"name": "ci", "role": "viewer"}
    for headers in ({"Origin": "http://evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert "another site" in problem(client.post("/tokens", json=body, headers=headers), 403)
    assert client.post("/tokens", json=body, headers={"Origin": unreached.url}).status_code == 201
    del client.headers["X-Requested-With"]
    assert "X-Requested-With" in problem(client.post("/tokens", json=body), 403)


def test_it_answers_only_to_its_own_names_and_on_loopback(unreached):
    assert unreached.url.startswith("http://127.0.0.1:")
    assert "--allowed-host" in problem(unreached.http.get("/servers", headers={"Host": "rebound.example"}), 400)
    for host in ("localhost:1", "[::1]:1", "PGVAC.example"):
        assert unreached.http.get("/servers", headers={"Host": host}).status_code == 200


def test_malformed_requests_get_problem_details(unreached):
    assert "/docs" in problem(unreached.http.get("/nonsense"), 404)
    assert "limit" in problem(unreached.http.get(f"{unreached.base}/tables?limit=0"), 422)
    assert "NUL" in problem(unreached.http.get(f"{unreached.base}/tables?search=%00"), 422)
    as_json = {"Content-Type": "application/json"}
    problem(unreached.http.post("/users", content=b"{", headers=as_json), 422)
    problem(
        unreached.http.post("/session", content=rb'{"name": "a", "password": "\ud800", "\ud800": 1}', headers=as_json),
        422,
    )
    for content in (b" " * 2**21, iter([b" " * 2**19] * 4)):
        assert "1,048,576" in problem(unreached.http.post("/users", content=content, headers=as_json), 413)


@pytest.mark.parametrize(("path", "status"), [("/users", 413), ("{base}/logs", 422)])
def test_an_oversized_body_is_refused_before_any_of_it_is_sent(unreached, path, status):
    head = f"POST /api/v1{path.format(base=unreached.base)} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n"
    with socket.create_connection(("127.0.0.1", httpx2.URL(unreached.url).port), timeout=30) as link:
        link.sendall(f"{head}Authorization: Bearer {ADMIN_TOKEN}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 %d" % status
