import contextlib
import re
import socket
import subprocess

import httpx2
import pytest

from tests.support.console import ADMIN_TOKEN, PGVAC, SLOW, Console, clean_env, problem
from tests.support.waiting import until

PASSWORD = "correct horse battery"
OPEN = {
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

ONLY_LOOK = ("/preview", "/check", "/refresh", "/simulation", "/space", "/way-back")
# They change pgvac's own store, or stop what it does.
ONLY_PGVAC = {
    ("post", "/servers"),
    ("patch", "/servers/{server_id}"),
    ("delete", "/servers/{server_id}"),
    ("post", "/servers/{server_id}/logs"),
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
def bare(tmp_path_factory):
    """A console with one server, which is never reached."""
    folder = tmp_path_factory.mktemp("bare")
    console = Console(folder, f"host={folder}", "--allowed-host", "pgvac.example")
    yield console
    console.stop()


def signed_in(console, name, role):
    user = console.http.post("/users", json={"name": name, "role": role, "password": PASSWORD}).json()
    client = console.client()
    client.post("/session", json={"name": name, "password": PASSWORD}).raise_for_status()
    return user, client


def operations(console):
    paths = httpx2.get(f"{console.url}/openapi.json", timeout=60, trust_env=False).json()["paths"]
    found = {(method, path.removeprefix("/api/v1")) for path in paths if "/api/" in path for method in paths[path]}
    assert len(found) > 30
    return found


def call(console, client, method, path):
    filled = re.sub(r"\{\w+\}", "x", path.replace("{server_id}", console.server["id"]))
    return client.request(method, filled, json={})


def test_every_route_refuses_a_stranger(bare):
    for method, path in operations(bare) - OPEN:
        for client in (bare.client(), bare.client("wrong")):
            problem(call(bare, client, method, path), 401)


def test_every_changing_route_refuses_a_viewer(bare):
    _, viewer = signed_in(bare, "vera", "viewer")
    for method, path in operations(bare) - OPEN - OWN_ACCOUNT:
        if method != "get" and not path.endswith("/simulation"):  # That one only reads the store.
            assert "role" in problem(call(bare, viewer, method, path), 403), path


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
    }
    bodies = {"policies": policy, "{policy_id}": policy, "{window_id}": window, "{job_id}": {"priority": 1}}
    console.http.patch(console.base, json={"allow_actions": False}).raise_for_status()
    logged, refused = len(pg.logged), 0
    for method, path in operations(console) - OPEN - OWN_ACCOUNT:
        if (
            method == "get"
            or path.endswith(ONLY_LOOK)
            or path.startswith(("/users", "/alerts"))
            or (method, path) in ONLY_PGVAC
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
                console.seen(path, lambda page: "hunter2" in str(page))
            paths = [path for method, path in operations(console) if method == "get" and path != "/stream"]
            known = [path.format(**ids) for path in paths if set(re.findall(r"{(\w+)}", path)) <= ids.keys()]
            assert [path for path in known if "hunter2" in viewer.get(path).text] == []
            console.clear("cancel", pid=pid)
    assert "hunter2" not in viewer.get(f"{console.base}/changes").text


def test_an_operator_manages_neither_servers_nor_users(bare):
    _, operator = signed_in(bare, "otto", "operator")
    for method, path in operations(bare):
        if "/users" in path or (method != "get" and path in ("/servers", "/servers/check", "/servers/{server_id}")):
            assert "admin" in problem(call(bare, operator, method, path), 403), path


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


def test_signing_out_and_changing_the_password_end_sessions(bare):
    _, client = signed_in(bare, "sam", "viewer")
    stolen = bare.client()
    stolen.cookies = dict(client.cookies)
    problem(client.put("/session/password", json={"current": "wrong", "password": "another password"}), 401)
    client.put("/session/password", json={"current": PASSWORD, "password": "another password"}).raise_for_status()
    assert (client.get("/servers").status_code, stolen.get("/servers").status_code) == (200, 401)
    stolen.cookies = dict(client.cookies)
    client.delete("/session").raise_for_status()
    problem(stolen.get("/servers"), 401)


def test_wrong_passwords_are_limited_for_one_name_at_one_address(bare):
    signed_in(bare, "lena", "viewer")

    def attempt(password, address):
        body = {"name": "lena", "password": password}
        return bare.client().post("/session", json=body, headers={"X-Forwarded-For": address})

    assert [attempt("wrong", "192.0.2.1").status_code for _ in range(11)] == [401] * 10 + [429]
    refused = attempt(PASSWORD, "192.0.2.1")
    assert ("too many" in problem(refused, 429), 800 < int(refused.headers["Retry-After"]) <= 901) == (True, True)
    assert attempt(PASSWORD, "192.0.2.2").status_code == 204


def test_a_token_never_outranks_or_outlives_its_owner(bare):
    user, client = signed_in(bare, "tom", "operator")
    problem(client.post("/tokens", json={"name": "ci", "role": "admin"}), 403)
    issued = client.post("/tokens", json={"name": "ci", "role": "operator"}).json()
    script = bare.client(issued["secret"])
    assert script.get("/session").json()["caller"]["role"] == "operator"
    assert issued["secret"] not in client.get("/tokens").text
    problem(script.post("/tokens", json={"name": "more", "role": "viewer"}), 403)
    problem(signed_in(bare, "not tom", "operator")[1].delete(f"/tokens/{issued['id']}"), 404)
    bare.http.patch(f"/users/{user['id']}", json={"role": "viewer"}).raise_for_status()
    assert script.get("/session").json()["caller"]["role"] == "viewer"
    client.delete(f"/tokens/{issued['id']}").raise_for_status()
    problem(script.get("/servers"), 401)
    stored = b"".join(file.read_bytes() for file in bare.data_dir.iterdir())
    assert not any(secret.encode() in stored for secret in (issued["secret"], PASSWORD, ADMIN_TOKEN))


def test_an_admins_token_cannot_make_itself_a_password(bare):
    user, client = signed_in(bare, "root", "admin")
    script = bare.client(client.post("/tokens", json={"name": "ci", "role": "admin"}).json()["secret"])
    problem(script.post("/users", json={"name": "back door", "role": "admin", "password": PASSWORD}), 403)
    problem(script.patch(f"/users/{user['id']}", json={"password": "taken over now"}), 403)


def test_another_site_cannot_use_a_session(bare):
    _, client = signed_in(bare, "cathy", "admin")
    body = {"name": "ci", "role": "viewer"}
    for headers in ({"Origin": "http://evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert "another site" in problem(client.post("/tokens", json=body, headers=headers), 403)
    assert client.post("/tokens", json=body, headers={"Origin": bare.url}).status_code == 201
    del client.headers["X-Requested-With"]
    assert "X-Requested-With" in problem(client.post("/tokens", json=body), 403)


def test_it_answers_only_to_its_own_names_and_on_loopback(bare):
    assert bare.url.startswith("http://127.0.0.1:")
    assert "--allowed-host" in problem(bare.http.get("/servers", headers={"Host": "rebound.example"}), 400)
    for host in ("localhost:1", "[::1]:1", "PGVAC.example"):
        assert bare.http.get("/servers", headers={"Host": host}).status_code == 200


def test_malformed_requests_get_problem_details(bare):
    assert "/docs" in problem(bare.http.get("/nonsense"), 404)
    assert "limit" in problem(bare.http.get(f"{bare.base}/tables?limit=0"), 422)
    assert "NUL" in problem(bare.http.get(f"{bare.base}/tables?search=%00"), 422)
    as_json = {"Content-Type": "application/json"}
    problem(bare.http.post("/users", content=b"{", headers=as_json), 422)
    problem(
        bare.http.post("/session", content=rb'{"name": "a", "password": "\ud800", "\ud800": 1}', headers=as_json), 422
    )
    for content in (b" " * 2**21, iter([b" " * 2**19] * 4)):
        assert "1,048,576" in problem(bare.http.post("/users", content=content, headers=as_json), 413)


@pytest.mark.parametrize(("path", "status"), [("/users", 413), ("{base}/logs", 422)])
def test_an_oversized_body_is_refused_before_any_of_it_is_sent(bare, path, status):
    head = f"POST /api/v1{path.format(base=bare.base)} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n"
    with socket.create_connection(("127.0.0.1", httpx2.URL(bare.url).port), timeout=30) as link:
        link.sendall(f"{head}Authorization: Bearer {ADMIN_TOKEN}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 %d" % status
