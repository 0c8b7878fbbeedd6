import contextlib
import hashlib
import hmac
import signal
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem, shared_store
from tests.support.receivers import SECRET, Mailbox
from tests.support.waiting import until

QUICK = ("--alert-seconds", "1")
DIRECT = {"no_proxy": "127.0.0.1"}
LOST, BACK = ("lost_monitoring", "critical"), ("lost_monitoring", "resolved")


@pytest.fixture
def mailbox(tmp_path):
    with contextlib.closing(Mailbox(tmp_path)) as receiver:
        yield receiver


def route(console, receiver, **choice):
    response = console.http.post("/alerts/routes", json={"name": receiver["kind"], "receiver": receiver} | choice)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def alert(console, rule, where=lambda found: not found["ended_at"]):
    def find():
        return next(
            (found for found in console.get("/alerts")["items"] if found["rule"] == rule and where(found)), None
        )

    return until(find, timeout=60)


def watch_nothing(console, name="gone"):
    return console.http.post("/servers", json={"dsn": f"host={console.data_dir}", "name": name}).json()["id"]


def test_each_kind_of_receiver_hears_of_a_lost_server_and_of_its_end(new_console, web, mailbox):
    env = DIRECT | {"SSL_CERT_FILE": str(mailbox.certificate)}
    console = new_console(*QUICK, "--public-url", "https://pgvac.test", env=env)
    route(console, web.webhook())
    route(console, {"kind": "slack", "url": f"{web.url}/{SECRET}"})
    route(console, {"kind": "pagerduty", "url": f"{web.url}/pd", "routing_key": SECRET})
    route(console, mailbox.receiver)
    name = "<!channel> =?utf-8?q?=0ABcc:_x?= é"
    server_id = watch_nothing(console, name)
    link = f"https://pgvac.test/servers/{server_id}/overview"
    alert(console, "lost_monitoring")
    console.http.delete(f"/servers/{server_id}").raise_for_status()
    alert(console, "lost_monitoring", lambda found: [d["state"] for d in found["deliveries"]] == ["sent"] * 8)

    assert web.events() == [LOST, BACK]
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
    first, last = mailbox.letters
    assert ("Bcc" in first, "\n" in first["Subject"], link in first.get_content()) == (False, False, True)
    assert (last["Subject"].startswith("[pgvac] Resolved"), last["References"]) == (True, first["References"])

    shown = [console.http.get(path).text for path in ("/alerts", "/alerts/routes", "/changes")]
    stored = b"".join(file.read_bytes() for file in console.data_dir.glob("pgvac.db*"))
    assert SECRET not in "".join([*shown, console.output, stored.decode(errors="replace")])
    assert console.http.get("/session", headers={"Host": "pgvac.test"}).status_code == 200


@pytest.mark.long
def test_the_test_button_says_what_is_wrong(new_console, web, mailbox):
    console = new_console(env=DIRECT)

    def test(receiver):
        return console.http.post(f"/alerts/routes/{route(console, receiver)}/test")

    assert test({"kind": "pagerduty", "url": f"{web.url}/pd", "routing_key": "k"}).status_code == 204
    assert [request.body["event_action"] for request in web.taken("/pd")] == ["trigger", "resolve"]
    for status, words in ((404, "status 404"), (307, "no redirect"), (None, "within 25 seconds")):
        web.status[f"/{SECRET}"] = status
        said = problem(test(web.webhook(f"/{SECRET}")), 503)
        assert (words in said, SECRET in said) == (True, False), said
    assert not web.taken("/elsewhere")
    assert "certificate" in problem(test(mailbox.receiver), 503)
    assert not mailbox.letters
    for receiver, words in (
        (mailbox.receiver | {"security": "none"}, "needs security"),
        (mailbox.receiver | {"sender": "a@a.test\nBcc: b@a.test"}, "sender"),
        (web.webhook() | {"url": "file:///a"}, "scheme"),
        (web.webhook() | {"secret": "short"}, "16 characters"),
        (web.webhook() | {"secert": SECRET}, "no field secert; there are kind, url, secret"),
    ):
        said = problem(console.http.post("/alerts/routes", json={"name": "n", "receiver": receiver}), 422)
        assert (words in said, SECRET in said) == (True, False), said


@pytest.mark.long
def test_real_troubles_raise_alerts_that_end_with_them(new_pg, new_console, web):
    pg = new_pg()
    pg.sql("CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN 1 / $1", "CREATE TABLE bad AS SELECT 0 AS n")
    pg.sql("CREATE STATISTICS s ON (f(n)) FROM bad")
    console = new_console(pg, *QUICK, env=DIRECT).ready()
    route(console, web.webhook(), rules=["lock_chain", "failed_job"])
    route(console, web.webhook("/pager"), rules=["lock_chain", "failed_job"], least_severity="critical")
    job = console.run_job(console.table("bad"), kind="analyze")
    [failed] = (request.body["alert"] for request in web.taken(at_least=1))
    assert (failed["title"], failed["url"]) == (
        "ANALYZE failed on public.bad in database app",
        f"{console.url}{console.base}/jobs/{job['id']}",
    )
    assert "division by zero" in failed["details"][0]
    pg.forced_vacuum()
    with pg.sending("ALTER TABLE t ADD note text") as ddl, pg.sending("SELECT 'hunter2' FROM t"):
        web.taken(at_least=2)
        pg.admin(f"SELECT pg_cancel_backend({ddl})")
    pile_up = [("lock_chain", "critical"), ("lock_chain", "resolved")]
    assert (web.events(at_least=3), web.events("/pager", 2)) == ([("failed_job", "warning"), *pile_up], pile_up)
    assert not any(b"hunter2" in request.raw for request in web.requests)


@pytest.mark.long
def test_what_cannot_be_seen_is_not_called_resolved(new_pg, new_console, web):
    pg = new_pg(wal_level="logical")
    pg.run_out_of_xids()
    console = new_console(pg, *QUICK, env=DIRECT).ready()
    route(console, web.webhook(), rules=["wraparound", "lost_monitoring"])
    raised = alert(console, "wraparound")
    web.taken(at_least=1)
    pg.stop()
    web.taken(at_least=2)
    pg.start()
    assert web.events(at_least=3) == [("wraparound", "critical"), LOST, BACK]
    assert alert(console, "wraparound")["id"] == raised["id"]


@pytest.mark.long
def test_a_role_that_loses_its_sight_raises_an_alert_and_ends_none(new_pg, new_console, web):
    pg = new_pg()
    console = new_console(pg, "--alert-seconds", "8", env=DIRECT).ready()
    route(console, web.webhook(), rules=["lock_chain", "lost_monitoring"])
    pg.forced_vacuum()
    with pg.sending("ALTER TABLE t ADD note text") as ddl, pg.sending("SELECT FROM t"):
        raised = alert(console, "lock_chain")
        assert "The table is in database app." in raised["details"]
        pg.admin("REVOKE pg_monitor FROM watcher")
        assert 'GRANT pg_monitor TO "watcher";' in alert(console, "lost_monitoring")["details"]
        pg.admin("GRANT pg_monitor TO watcher")
        events = web.events(at_least=3)
        pg.admin(f"SELECT pg_cancel_backend({ddl})")
    assert events == [("lock_chain", "critical"), ("lost_monitoring", "warning"), BACK]


@pytest.mark.long
def test_a_held_horizon_waits_out_a_silence_and_its_end_is_told_despite_one(new_pg, new_console, web):
    pg = new_pg()
    pg.dirty_table("t")
    console = new_console(pg, *QUICK, env=DIRECT).ready()
    route(console, web.webhook(), rules=["held_horizon"])

    def silence(hours=1):
        until_ = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        return console.http.post("/alerts/silences", json={"rule": "held_horizon", "reason": "dump", "until": until_})

    assert "future" in problem(silence(-1), 422)
    quiet = silence().json()
    with contextlib.closing(pg.connect()) as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")
        pg.sql("DELETE FROM t", "VACUUM t")
        console.finding("held_horizon")
        found = alert(console, "held_horizon")
        assert (found["silenced"], found["deliveries"]) == (True, [])
        console.http.delete(f"/alerts/silences/{quiet['id']}").raise_for_status()
        web.taken(at_least=1)
        silence().raise_for_status()
    assert web.events(at_least=2) == [("held_horizon", "warning"), ("held_horizon", "resolved")]


@pytest.mark.long
def test_messages_outlast_a_failing_receiver_and_a_killed_console_and_come_once(new_pg, new_console, web):
    pg, (_, env) = new_pg(), shared_store(new_pg)
    owner, *others = (new_console(pg, *QUICK, env=env | DIRECT, folder=name).ready() for name in "abc")
    web.status |= {"/hook": 500, "/hung": None}
    for path in ("/hung", "/hook", "/fine"):
        route(owner, web.webhook(path))
    pg.stop()
    web.taken("/fine", 1)

    def just_failed(found):
        tried = sum(request.path == "/hook" for request in web.requests)
        return tried > 2 and any(d["attempts"] == tried and "500" in str(d["error"]) for d in found["deliveries"])

    alert(owner, "lost_monitoring", just_failed)
    owner.stop(signal.SIGKILL)
    pg.start()
    web.taken("/fine", 2)
    del web.status["/hook"]
    alert(others[0], "lost_monitoring", lambda found: found["ended_at"])
    until(lambda: len(web.taken()) == 2, timeout=100)
    assert web.events() == web.events("/fine") == [LOST, BACK]
    assert len({request.body["id"] for request in web.requests if request.path == "/hook"}) == 2
    assert others[1].get("/alerts")["total"] == 1


def deliveries(console, where):
    """Waits until the last of them is as wanted."""
    found = alert(console, "lost_monitoring", lambda found: any(map(where, found["deliveries"][-1:])))
    return found["deliveries"]


def test_mail_is_tried_again_only_for_those_who_were_put_off(new_console, mailbox):
    console = new_console(*QUICK, env={"SSL_CERT_FILE": str(mailbox.certificate)})
    quick, slow, gone = everyone = ["quick@a.test", "slow@a.test", "gone@a.test"]
    mailbox.answers = {slow: "451 Try later", gone: "550 No such user"}
    route(console, mailbox.receiver | {"recipients": everyone})
    server_id = watch_nothing(console)
    [first] = deliveries(console, lambda last: last["error"] or last["state"] == "sent")
    assert (first["state"], f'"451 Try later" for {slow}' in str(first["error"])) == ("pending", True)

    console.http.delete(f"/servers/{server_id}").raise_for_status()
    until(lambda: "Resolved" in mailbox.events(quick))
    del mailbox.answers[slow]
    both = deliveries(console, lambda last: last["state"] != "pending")
    assert [mailbox.events(one) for one in everyone] == [["Critical", "Resolved"], ["Critical", "Resolved"], []]
    assert mailbox.asked.count(gone) == 2
    assert [(d["state"], f'"550 No such user" for {gone}' in d["error"]["detail"]) for d in both] == [
        ("failed", True)
    ] * 2


@pytest.mark.long
@pytest.mark.parametrize("pause_s", [12, 70])
def test_a_mail_server_that_is_slow_to_acknowledge_gets_one_letter(new_pg, new_console, mailbox, pause_s):
    env = shared_store(new_pg)[1] | {"SSL_CERT_FILE": str(mailbox.certificate)}
    console, _ = (new_console(*QUICK, env=env, folder=name) for name in "ab")
    mailbox.pause_s = pause_s
    route(console, mailbox.receiver)
    watch_nothing(console)
    until(lambda: mailbox.letters)
    until(lambda: (d := deliveries(console, bool)[0])["error"] or d["state"] == "sent", timeout=120)
    assert ([(d["state"], d["attempts"]) for d in deliveries(console, bool)], len(mailbox.letters)) == (
        [("sent", 1)],
        1,
    )


@pytest.mark.long
def test_retry_after_is_honoured(new_console, web):
    console = new_console(*QUICK, env=DIRECT)
    web.status["/hook"], web.headers["Retry-After"] = 429, "9"
    route(console, web.webhook())
    watch_nothing(console)
    until(lambda: web.requests)
    del web.status["/hook"]
    web.taken(at_least=1)
    refused, taken = web.requests
    assert taken.at - refused.at >= 9


@pytest.mark.long
def test_a_refusal_for_good_is_tried_again_only_when_the_route_is_saved(new_console, web):
    console = new_console(*QUICK, env=DIRECT)
    web.status["/hook"] = 404
    route_id = route(console, web.webhook())
    watch_nothing(console)
    assert [(d["state"], d["attempts"]) for d in deliveries(console, lambda last: last["error"])] == [("failed", 1)]
    del web.status["/hook"]
    console.http.put(f"/alerts/routes/{route_id}", json={"name": "again"}).raise_for_status()
    assert web.events(at_least=1) == [LOST]


def test_a_receiver_that_is_removed_or_replaced_hears_the_end_and_nothing_else(new_console, web):
    console = new_console(*QUICK, env=DIRECT)
    paths = ("/removed", "/replaced", "/rekeyed")
    removed, replaced, rekeyed = (route(console, web.webhook(path)) for path in paths)
    first = watch_nothing(console)
    alert(console, "lost_monitoring", lambda found: [d["state"] for d in found["deliveries"]] == ["sent"] * 3)
    console.http.delete(f"/alerts/routes/{removed}").raise_for_status()
    for route_id, to in ((replaced, web.webhook("/new")), (rekeyed, web.webhook("/rekeyed") | {"secret": "s" * 16})):
        console.http.put(f"/alerts/routes/{route_id}", json={"name": "edited", "receiver": to}).raise_for_status()
    assert console.get("/alerts/routes")["total"] == 2
    web.taken("/new", 1)
    console.http.delete(f"/servers/{first}").raise_for_status()
    watch_nothing(console, "another")
    assert [web.events(path, 3) for path in ("/new", "/rekeyed")] == [[LOST, BACK, LOST]] * 2
    assert [web.events(path, 2) for path in ("/removed", "/replaced")] == [[LOST, BACK]] * 2
