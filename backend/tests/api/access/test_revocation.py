"""A right that was taken away, or has run out, stays away."""

import contextlib
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.accounts import PASSWORD, signed_in
from tests.support.console import Console, problem
from tests.support.stores import pgvac, write_released


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    running = Console(tmp_path_factory.mktemp("revocation"))
    yield running
    assert (running.stop(), "Traceback" in running.output) == (0, False)


def days_left(moment):
    return round((datetime.fromisoformat(moment) - datetime.now(UTC)) / timedelta(days=1))


def test_a_token_expires_unless_told_otherwise_and_only_a_person_renews_it(console):
    _, owner = signed_in(console, "tina", "admin")
    token = owner.post("/tokens", json={"name": "ci", "role": "admin"}).json()
    assert token["expires_at"]
    assert days_left(token["expires_at"]) == 90
    script, path = console.client(token["secret"]), f"/tokens/{token['id']}"
    assert "cannot renew" in problem(script.patch(path, json={}), 403)
    problem(signed_in(console, "not tina", "operator")[1].patch(path, json={}), 404)

    with contextlib.closing(sqlite3.connect(console.data_dir / "pgvac.db")) as conn, conn:
        conn.execute("UPDATE tokens SET expires_at = '2020-02-03 04:05:06' WHERE id = ?", [token["id"]])
    assert "expired on 2020-02-03 at 04:05 UTC" in problem(script.get("/servers"), 401)
    assert days_left(owner.patch(path, json={"expires_in_days": 7}).json()["expires_at"]) == 7
    assert script.get("/servers").status_code == 200
    assert owner.patch(path, json={"expires_in_days": None}).json()["expires_at"] is None


def test_the_audit_trail_tells_two_tokens_of_one_name_apart(console):
    _, owner = signed_in(console, "tom", "admin")
    kept, revoked = (owner.post("/tokens", json={"name": "ci", "role": "viewer"}).json() for _ in range(2))
    owner.patch(f"/tokens/{kept['id']}", json={"expires_in_days": None}).raise_for_status()
    problem(signed_in(console, "not tom", "operator")[1].delete(f"/tokens/{kept['id']}"), 404)
    owner.delete(f"/tokens/{revoked['id']}").raise_for_status()

    def named(token):
        created = datetime.fromisoformat(token["created_at"])
        return f'viewer token "ci" of tom (created {created:%Y-%m-%d %H:%M} UTC)'

    rows = [row for row in console.get("/changes")["items"] if row["actor"] == "tom"]
    assert [row["note"] for row in rows] == [f"That token has the id {token['id']}." for token in (revoked, kept) * 2]
    assert [row["summary"] for row in rows] == [
        f"Revoke {named(revoked)}",
        f"Renew {named(kept)} with no expiry",
        f"Issue {named(revoked)}",
        f"Issue {named(kept)}",
    ]


def test_tokens_of_the_first_release_get_time_to_be_renewed(new_console, tmp_path):
    of_eve = "INSERT INTO tokens SELECT 'e', 'e', id, 'eve', role, created_at, NULL FROM users WHERE name = 'eve'"
    write_released(tmp_path / "data/pgvac.db", (of_eve,), ("UPDATE servers SET active = 0",), ("DELETE FROM outbox",))
    tokens = {token["name"]: token for token in new_console().get("/tokens")["items"]}
    assert [token["expires_at"] and days_left(token["expires_at"]) for token in tokens.values()] == [90, 90]
    assert (tokens["ci"]["pauses_at"], days_left(tokens["eve"]["pauses_at"])) == (None, 30)


def test_a_restore_revives_no_token_session_or_link(console, new_console, tmp_path):
    _, browser = signed_in(console, "rita", "admin")
    token = browser.post("/tokens", json={"name": "ci", "role": "viewer", "expires_in_days": None}).json()
    link = pgvac("admin-link", "--data-dir", console.data_dir).strip().partition("#")[2]
    pgvac("store", "backup", tmp_path / "backup.db", "--data-dir", console.data_dir)
    printed = pgvac("store", "restore", tmp_path / "backup.db", "--data-dir", tmp_path / "data")

    restored = new_console()
    script, stolen = restored.client(token["secret"]), restored.client()
    [secret] = browser.cookies.values()
    stolen.cookies = {f"pgvac_session_{stolen.base_url.port}": secret}
    assert [client.get("/servers").status_code for client in (script, stolen)] == [401, 401]
    problem(restored.client().post("/setup", json={"secret": link, "name": "eve", "password": PASSWORD}), 403)
    assert "rita" in printed
    restored.http.patch(f"/tokens/{token['id']}", json={}).raise_for_status()
    assert script.get("/servers").status_code == 200


def test_a_token_removes_no_user(console):
    _, admin = signed_in(console, "adam", "admin")
    user, _ = signed_in(console, "victor", "viewer")
    script = console.client(admin.post("/tokens", json={"name": "ci", "role": "admin"}).json()["secret"])
    assert "A token cannot" in problem(script.delete(f"/users/{user['id']}"), 403)
    assert admin.delete(f"/users/{user['id']}").status_code == 204


@pytest.mark.parametrize("how", ["role", "password", "removal", "signing out", "next user", "token"])
def test_an_open_stream_learns_at_once_that_its_callers_rights_changed(console, how):
    """The `alerts` event comes every two seconds, so counting events bounds the time."""
    user, client = signed_in(console, how, "operator")
    token, path = client.post("/tokens", json={"name": "ci", "role": "viewer"}).json(), f"/users/{user['id']}"
    change = {
        "role": lambda: console.http.patch(path, json={"role": "viewer"}),
        "password": lambda: console.http.patch(path, json={"password": "another password"}),
        "removal": lambda: console.http.delete(path),
        "signing out": lambda: client.delete("/session"),
        "next user": lambda: client.post("/session", json={"name": how, "password": PASSWORD}),
        "token": lambda: client.delete(f"/tokens/{token['id']}"),
    }[how]
    with (console.client(token["secret"]) if how == "token" else client).stream("GET", "/stream") as response:
        data = (line for line in response.iter_lines() if line.startswith("data:"))
        next(data)
        change().raise_for_status()
        assert any(line == 'data: "session"' for _, line in zip(range(3), data, strict=False))
        assert how == "role" or list(data) == []
