"""A mock provider sends what a real one never would. The browser tests sign in with a real one."""

import contextlib
import json
import sqlite3
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from tests.support.console import Console, problem

KEY = ECKey.generate_key(auto_kid=True)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(provider.answers[self.path]).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        names = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
        self.answers = {
            "/.well-known/openid-configuration": {"issuer": self.url} | {name: f"{self.url}/{name}" for name in names},
            "/jwks_uri": {"keys": [KEY.as_dict(private=False)]},
            "/userinfo_endpoint": {"sub": "someone else", "groups": ["dba"]},
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running
        running.shutdown()


@pytest.fixture(scope="module")
def console(provider, tmp_path_factory):
    groups = "--oidc-admin-group", "dba", "--oidc-viewer-group", "dev", "--oidc-viewer-group", "cn=a,dc=b"
    flags = "--oidc-issuer", provider.url, "--oidc-client-id", "pgvac", *groups
    running = Console(tmp_path_factory.mktemp("sso"), *flags, env={"no_proxy": "127.0.0.1"})
    yield running
    assert (running.stop(), "Traceback" in running.output) == (0, False)


@pytest.fixture
def sign_in(console, provider):
    def follow(name, key=KEY, state=None, then="/", **changes):
        client = console.client()
        parameters = httpx2.URL(client.get("/session/oidc", params={"then": then}).headers["location"]).params
        claims = {
            "iss": provider.url,
            "aud": "pgvac",
            "sub": name,
            "exp": time.time() + 60,
            "nonce": parameters["nonce"],
        }
        claims = {k: v for k, v in (claims | {"preferred_username": name, "groups": ["dba"]} | changes).items() if v}
        header = {"alg": "HS256" if isinstance(key, OctKey) else "ES256", "kid": KEY.kid}
        provider.answers["/token_endpoint"] = {"id_token": jwt.encode(header, claims, key), "access_token": "a"}
        callback = client.get(parameters["redirect_uri"], params={"code": "c", "state": state or parameters["state"]})
        return client, client.get("/session").json() | {"at": callback.headers["location"]}

    return follow


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"key": ECKey.generate_key()}, "bad_signature"),
        ({"key": OctKey.import_key(KEY.as_der(private=False).hex())}, "not valid"),
        ({"iss": "http://127.0.0.1:1"}, "iss"),
        ({"aud": "another"}, "aud"),
        ({"aud": ["pgvac", "another"], "azp": "another"}, "azp"),
        ({"exp": 1000}, "expired"),
        ({"exp": None}, "exp"),
        ({"nonce": "of another attempt"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"state": "of another browser é"}, "did not begin in this browser"),
        ({"groups": ["sales"]}, "no group"),
        ({"groups": None}, "no group"),
    ],
)
def test_a_faulty_answer_signs_nobody_in(sign_in, fault, words):
    _, session = sign_in("mallory", **fault)
    assert (session["caller"], words in session["refusal"]["detail"]) == (None, True), session


def test_groups_decide_the_role_at_each_sign_in_and_losing_them_ends_sessions_and_tokens(console, sign_in):
    first, session = sign_in("ada", groups=["dev", "dba"], then="//elsewhere.test/alerts?page=2")
    assert (session["caller"]["role"], session["at"]) == ("admin", f"{console.url}//elsewhere.test/alerts?page=2")
    script = console.client(first.post("/tokens", json={"name": "ci", "role": "admin"}).json()["secret"])
    user_id = session["caller"]["user_id"]
    assert "provider" in problem(console.http.patch(f"/users/{user_id}", json={"password": "a long password"}), 409)

    _, session = sign_in("ada", preferred_username="ada2", groups="cn=a,dc=b")
    assert [session["caller"][part] for part in ("user_id", "name", "role")] == [user_id, "ada2", "viewer"]
    problem(script.get("/users"), 403)
    sign_in("ada", groups=["sales"])
    assert [client.get("/servers").status_code for client in (first, script)] == [401, 401]


def token_of(console, client):
    token = client.post("/tokens", json={"name": "ci", "role": "admin"}).json()
    return token, console.client(token["secret"])


def test_the_tokens_of_someone_who_no_longer_signs_in_stop_working(console, sign_in):
    token, script = token_of(console, sign_in("dora")[0])
    assert token.get("pauses_at")
    assert timedelta(hours=11) < datetime.fromisoformat(token["pauses_at"]) - datetime.now(UTC) < timedelta(hours=12)
    with contextlib.closing(sqlite3.connect(console.data_dir / "pgvac.db")) as conn, conn:
        conn.execute("UPDATE users SET confirmed_until = datetime(confirmed_until, '-12 hours') WHERE name = 'dora'")
    assert "paused until its owner signs in" in problem(script.get("/servers"), 401)
    sign_in("dora")
    assert script.get("/servers").status_code == 200


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_the_provider_left_out_refuse_the_sign_in_but_end_no_session_or_token(console, sign_in, overage):
    browser, _ = sign_in("olga")
    _, script = token_of(console, browser)
    _, session = sign_in("olga", groups=None, **overage)
    assert [client.get("/users").status_code for client in (browser, script)] == [200, 200]
    assert (session["caller"], "over 200" in session["refusal"]["detail"]) == (None, True)


def test_a_provider_that_sends_no_groups_for_a_while_only_pauses_tokens(console, sign_in):
    _, script = token_of(console, sign_in("nina")[0])
    sign_in("nina", groups=None)
    problem(script.get("/users"), 401)
    sign_in("nina")
    assert script.get("/users").status_code == 200


def test_a_matching_name_gives_no_access_to_another_users_account(console, sign_in):
    console.http.post("/users", json={"name": "root", "role": "admin", "password": "a long password"})
    _, session = sign_in("root", groups=["dev"])
    assert (session["caller"], "another user" in session["refusal"]["detail"]) == (None, True)
    sign_in("eve")
    _, session = sign_in("eve", preferred_username="root", groups=["dev"])
    assert (session["caller"]["name"], session["caller"]["role"]) == ("eve", "viewer")


@pytest.mark.parametrize(("role", "needed"), [("admin", False), ("viewer", True)])
def test_a_set_up_link_is_offered_unless_a_group_makes_admins(provider, new_console, role, needed):
    console = new_console("--oidc-issuer", provider.url, "--oidc-client-id", "pgvac", f"--oidc-{role}-group", "dba")
    assert (console.client().get("/session").json()["needs_setup"], "/setup#" in console.output) == (needed, needed)
