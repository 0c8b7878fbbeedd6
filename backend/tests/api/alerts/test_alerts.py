import contextlib
import hashlib
import hmac
import signal
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.console import problem, shared_store
from tests.support.receivers import SECRET, Mailbox
from tests.support.waiting import until

SHORT_DELAY = ("--alert-seconds", "1")
NO_PROXY = {"no_proxy": "127.0.0.1"}
LOST, RESOLVED = ("lost_monitoring", "critical"), ("lost_monitoring", "resolved")


@pytest.fixture
def mailbox(tmp_path):
    with contextlib.closing(Mailbox(tmp_path)) as server:
        yield server


def add_route(console, receiver, **fields):
    response = console.http.post("/alerts/routes", json={"name": receiver["kind"], "receiver": receiver} | fields)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def wait_for_alert(console, rule, where=lambda alert: not alert["ended_at"]):
    def find():
        alerts = console.get("/alerts")["items"]
        return next((alert for alert in alerts if alert["rule"] == rule and where(alert)), None)

    return until(find, timeout=60)


def states(alert):
    return [delivery["state"] for delivery in alert["deliveries"]]


def add_unreachable_server(console, name="gone"):
    dsn = f"host={console.data_dir} dbname={uuid4().hex}"
    return console.http.post("/servers", json={"dsn": dsn, "name": name}).json()["id"]


def test_each_kind_of_receiver_gets_an_alert_and_its_end_though_some_fail_at_first(new_console, web, mailbox):
    env = NO_PROXY | {"SSL_CERT_FILE": str(mailbox.certificate)}
    console = new_console(*SHORT_DELAY, "--public-url", "https://pgvac.test", env=env)
    add_route(console, web.webhook())
    add_route(console, {"kind": "slack", "url": f"{web.url}/{SECRET}"})
    add_route(console, {"kind": "pagerduty", "url": f"{web.url}/pd", "routing_key": SECRET})
    add_route(console, mailbox.receiver)
    web.status["/hook"], mailbox.refusals["dba@a.test"] = 500, "451 Try later"
    name = "<!channel> =?utf-8?q?=0ABcc:_x?= é"
    server_id = add_unreachable_server(console, name)
    link = f"https://pgvac.test/servers/{server_id}/overview"

    def failing_routes():
        return {route["name"]: route["failure"] for route in console.get("/alerts/routes")["items"] if route["failure"]}

    until(lambda: failing_routes().keys() == {"webhook", "mail"})
    failure = failing_routes()["webhook"]
    assert (failure["retrying"], failure["error"]["detail"]) == (True, "127.0.0.1 answered with status 500.")
    web.status.clear()
    mailbox.refusals.clear()
    console.http.delete(f"/servers/{server_id}").raise_for_status()
    wait_for_alert(console, "lost_monitoring", lambda alert: states(alert) == ["sent"] * 8)
    assert failing_routes() == {}

    assert web.events() == [LOST, RESOLVED]
    hook = web.taken()[0]
    signed = hmac.new(SECRET.encode(), f"{hook.headers['X-Pgvac-Timestamp']}.".encode() + hook.raw, hashlib.sha256)
    assert hook.headers["X-Pgvac-Signature"] == f"sha256={signed.hexdigest()}"
    assert (hook.body["alert"]["server_name"], hook.body["alert"]["url"]) == (name, link)
    slack = web.taken(f"/{SECRET}")[0].body
    assert slack["text"].startswith("Critical on &lt;!channel&gt;")
    assert [block["text"]["type"] for block in slack["blocks"][:2]] == ["plain_text"] * 2
    assert slack["blocks"][2]["elements"][0]["text"] == f"<{link}|Open in pgvac>"
    trigger, resolve = (request.body for request in web.taken("/pd"))
    assert (trigger["event_action"], trigger["payload"]["severity"]) == ("trigger", "critical")
    assert resolve == {"event_action": "resolve", "routing_key": SECRET, "dedup_key": trigger["dedup_key"]}
    first, last = mailbox.emails
    assert ("Bcc" in first, "\n" in first["Subject"], link in first.get_content()) == (False, False, True)
    assert (last["Subject"].startswith("[pgvac] Resolved"), last["References"]) == (True, first["References"])

    responses = [console.http.get(path).text for path in ("/alerts", "/alerts/routes", "/changes")]
    stored = b"".join(file.read_bytes() for file in console.data_dir.glob("pgvac.db*"))
    assert SECRET not in "".join([*responses, console.output, stored.decode(errors="replace")])
    assert console.http.get("/session", headers={"Host": "pgvac.test"}).status_code == 200


@pytest.mark.long
def test_a_failed_job_and_a_lock_chain_raise_alerts_that_end_with_them(new_pg, new_console, web):
    pg = new_pg()
    pg.sql("CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN 1 / $1", "CREATE TABLE bad AS SELECT 0 AS n")
    pg.sql("CREATE STATISTICS s ON (f(n)) FROM bad")
    console = new_console(pg, *SHORT_DELAY, env=NO_PROXY).ready()
    add_route(console, web.webhook(), rules=["lock_chain", "failed_job"])
    add_route(console, web.webhook("/pager"), rules=["lock_chain", "failed_job"], least_severity="critical")
    job = console.run_job(console.table("bad"), kind="analyze")
    [failed] = (request.body["alert"] for request in web.taken(at_least=1))
    assert (failed["title"], failed["url"]) == (
        "ANALYZE failed on public.bad in database app",
        f"{console.url}{console.base}/jobs/{job['id']}",
    )
    assert "division by zero" in failed["details"][0]
    pg.anti_wraparound_vacuum()
    with pg.sending("ALTER TABLE t ADD note text") as ddl, pg.sending("SELECT 'hunter2' FROM t"):
        web.taken(at_least=2)
        pg.admin(f"SELECT pg_cancel_backend({ddl})")
    pile_up = [("lock_chain", "critical"), ("lock_chain", "resolved")]
    assert (web.events(at_least=3), web.events("/pager", 2)) == ([("failed_job", "warning"), *pile_up], pile_up)
    assert not any(b"hunter2" in request.raw for request in web.requests)


@pytest.mark.long
def test_an_alert_keeps_firing_while_its_server_is_down(new_pg, new_console, web):
    pg = new_pg(wal_level="logical")
    pg.run_out_of_xids()
    console = new_console(pg, *SHORT_DELAY, env=NO_PROXY).ready()
    add_route(console, web.webhook(), rules=["wraparound", "lost_monitoring"])
    raised = wait_for_alert(console, "wraparound")
    web.taken(at_least=1)
    pg.stop()
    web.taken(at_least=2)
    pg.start()
    assert web.events(at_least=3) == [("wraparound", "critical"), LOST, RESOLVED]
    assert wait_for_alert(console, "wraparound")["id"] == raised["id"]


@pytest.mark.long
def test_revoking_pg_monitor_raises_an_alert_and_ends_none(new_pg, new_console, web):
    pg = new_pg()
    console = new_console(pg, "--alert-seconds", "8", env=NO_PROXY).ready()
    add_route(console, web.webhook(), rules=["lock_chain", "lost_monitoring"])
    pg.anti_wraparound_vacuum()
    with pg.sending("ALTER TABLE t ADD note text") as ddl, pg.sending("SELECT FROM t"):
        raised = wait_for_alert(console, "lock_chain")
        assert "The table is in database app." in raised["details"]
        pg.admin("REVOKE pg_monitor FROM watcher")
        assert 'GRANT pg_monitor TO "watcher";' in wait_for_alert(console, "lost_monitoring")["details"]
        pg.admin("GRANT pg_monitor TO watcher")
        events = web.events(at_least=3)
        pg.admin(f"SELECT pg_cancel_backend({ddl})")
    assert events == [("lock_chain", "critical"), ("lost_monitoring", "warning"), RESOLVED]


@pytest.mark.long
def test_a_held_horizon_waits_out_a_silence_and_its_end_is_sent_despite_one(new_pg, new_console, web):
    pg = new_pg()
    pg.dirty_table("t")
    console = new_console(pg, *SHORT_DELAY, env=NO_PROXY).ready()
    add_route(console, web.webhook(), rules=["held_horizon"])

    def silence(hours=1):
        ends_at = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        return console.http.post("/alerts/silences", json={"rule": "held_horizon", "reason": "dump", "until": ends_at})

    assert "future" in problem(silence(-1), 422)
    first_silence = silence().json()
    with contextlib.closing(pg.connect()) as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")
        pg.sql("DELETE FROM t", "VACUUM t")
        console.finding("held_horizon")
        alert = wait_for_alert(console, "held_horizon")
        assert (alert["silenced"], alert["deliveries"]) == (True, [])
        console.http.delete(f"/alerts/silences/{first_silence['id']}").raise_for_status()
        web.taken(at_least=1)
        silence().raise_for_status()
    assert web.events(at_least=2) == [("held_horizon", "warning"), ("held_horizon", "resolved")]


@pytest.mark.long
def test_messages_outlast_a_failing_receiver_and_a_killed_console_and_come_once(new_pg, new_console, web):
    pg, (_, env) = new_pg(), shared_store(new_pg)
    owner, *others = (new_console(pg, *SHORT_DELAY, env=env | NO_PROXY, folder=name).ready() for name in "abc")
    web.status |= {"/hook": 500, "/hung": None}
    for path in ("/hung", "/hook", "/fine"):
        add_route(owner, web.webhook(path))
    pg.stop()
    web.taken("/fine", 1)

    def just_failed(alert):
        tried = sum(request.path == "/hook" for request in web.requests)
        return tried > 2 and any(
            delivery["attempts"] == tried and "500" in str(delivery["error"]) for delivery in alert["deliveries"]
        )

    wait_for_alert(owner, "lost_monitoring", just_failed)
    owner.stop(signal.SIGKILL)
    pg.start()
    web.taken("/fine", 2)
    del web.status["/hook"]
    wait_for_alert(others[0], "lost_monitoring", lambda alert: alert["ended_at"])
    until(lambda: len(web.taken()) == 2, timeout=100)
    assert web.events() == web.events("/fine") == [LOST, RESOLVED]
    assert len({request.body["id"] for request in web.requests if request.path == "/hook"}) == 2
    assert others[1].get("/alerts")["total"] == 1


def test_a_removed_or_replaced_receiver_gets_the_end_of_its_alert_and_nothing_else(new_console, web):
    console = new_console(*SHORT_DELAY, env=NO_PROXY)
    paths = ("/removed", "/replaced", "/rekeyed")
    removed, replaced, rekeyed = (add_route(console, web.webhook(path)) for path in paths)
    first = add_unreachable_server(console)
    wait_for_alert(console, "lost_monitoring", lambda alert: states(alert) == ["sent"] * 3)
    console.http.delete(f"/alerts/routes/{removed}").raise_for_status()
    for route_id, receiver in (
        (replaced, web.webhook("/new")),
        (rekeyed, web.webhook("/rekeyed") | {"secret": "s" * 16}),
    ):
        console.http.put(f"/alerts/routes/{route_id}", json={"name": "edited", "receiver": receiver}).raise_for_status()
    assert console.get("/alerts/routes")["total"] == 2
    web.taken("/new", 1)
    console.http.delete(f"/servers/{first}").raise_for_status()
    add_unreachable_server(console, "another")
    assert [web.events(path, 3) for path in ("/new", "/rekeyed")] == [[LOST, RESOLVED, LOST]] * 2
    assert [web.events(path, 2) for path in ("/removed", "/replaced")] == [[LOST, RESOLVED]] * 2


def test_a_bad_receiver_is_rejected_and_a_test_message_says_why_it_failed(new_console, web, mailbox):
    console = new_console()
    assert "certificate" in problem(
        console.http.post(f"/alerts/routes/{add_route(console, mailbox.receiver)}/test"), 503
    )
    assert not mailbox.emails
    for receiver, field in (
        (mailbox.receiver | {"security": "none"}, "security"),
        (mailbox.receiver | {"password": None}, "password"),
        (mailbox.receiver | {"sender": "a@a.test\nBcc: b@a.test"}, "sender"),
        (web.webhook() | {"url": "ftp://127.0.0.1/"}, "url"),
        (web.webhook() | {"secret": "short"}, "secret"),
    ):
        response = console.http.post("/alerts/routes", json={"name": "n", "receiver": receiver})
        assert SECRET not in problem(response, 422)
        assert [error["path"] for error in response.json()["errors"]] == [["receiver", field]]


@pytest.mark.long
def test_a_mail_server_that_acknowledges_after_a_claim_would_lapse_gets_one_email(new_pg, new_console, mailbox):
    env = shared_store(new_pg)[1] | {"SSL_CERT_FILE": str(mailbox.certificate)}
    console, _ = (new_console(*SHORT_DELAY, env=env, folder=name) for name in "ab")
    mailbox.pause_s = 70
    add_route(console, mailbox.receiver)
    add_unreachable_server(console)
    until(lambda: mailbox.emails)

    def finished_attempts():
        deliveries = wait_for_alert(console, "lost_monitoring")["deliveries"]
        return [delivery for delivery in deliveries if delivery["error"] or delivery["state"] == "sent"]

    [delivery] = until(finished_attempts, timeout=120)
    assert (delivery["state"], delivery["attempts"], len(mailbox.emails)) == ("sent", 1, 1)
