from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def added(console, pg):
    body = {"dsn": pg.dsn(user="watcher"), "action_dsn": pg.dsn(user="owner"), "allow_actions": True}
    console.http.post("/servers", json=body).raise_for_status()
    return console.ready()


def test_an_edit_that_leads_to_another_cluster_is_refused_until_it_is_confirmed(new_pg, new_console):
    pg, other = new_pg("stock"), new_pg("stock")
    other.sql("CREATE TABLE theirs ()")
    console = added(new_console(), pg)
    moved = {"dsn": other.dsn(user="watcher"), "action_dsn": other.dsn(user="owner")}
    for body in (moved, {"dsn": moved["dsn"]}, {"action_dsn": moved["action_dsn"]}):
        assert "another cluster" in problem(console.http.patch(console.base, json=body), 409)
    assert "cannot tell" in problem(console.http.patch(console.base, json={"dsn": "host=/nowhere"}), 409)
    half = {"dsn": moved["dsn"], "restored": True}
    assert "different servers" in problem(console.http.patch(console.base, json=half), 422)
    mixed = {"dsn": pg.dsn(), "action_dsn": other.dsn()}
    assert "different servers" in problem(console.http.post("/servers", json=mixed), 422)
    assert str(pg.port) in console.server["address"]

    assert "another cluster" in console.post("/check", **moved)["another_cluster"]["detail"]
    check = console.post("/check", dsn=pg.dsn())
    assert (check["action_capabilities"]["role"], check["another_cluster"]) == ("owner", None)
    assert console.post("/check", action_dsn=pg.dsn())["capabilities"]["role"] == "watcher"
    console.http.patch(console.base, json=moved | {"restored": True}).raise_for_status()
    console.table("theirs")


@pytest.mark.parametrize("step", ["remove", pytest.param("make read-only", marks=pytest.mark.long)])
def test_letting_go_of_a_server_names_its_temporary_changes_first(new_pg, new_console, step):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    console = added(new_console(), pg)

    def pause():
        expires_at = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        return console.alter(console.table("t"), set={"autovacuum_enabled": False}, expires_at=expires_at).json()

    def let_go(**terms):
        if step == "remove":
            return console.http.delete(console.base, params=terms)
        return console.http.patch(console.base, json={"allow_actions": False} | terms)

    pause()
    assert "1 temporary change: Set autovacuum_enabled to false on public.t" in problem(let_go(), 409)
    assert console.http.post(f"{console.base}/temporary-changes/end").status_code == 202
    until(lambda: console.get(f"{console.base}/changes", expiring=True)["total"] == 0)
    assert pg.reloptions("t") is None

    change_id = pause()["change_id"]
    let_go(leave_changes=True).raise_for_status()
    assert pg.reloptions("t") == ["autovacuum_enabled=false"]
    [row] = [row for row in console.get("/changes")["items"] if row["id"] == change_id]
    assert (row["expires_at"] is None) == (step == "remove")
