from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def add_server(console, pg):
    body = {"dsn": pg.dsn(user="watcher"), "action_dsn": pg.dsn(user="owner"), "allow_actions": True}
    console.http.post("/servers", json=body).raise_for_status()
    return console.ready()


def test_the_audit_trail_mentions_the_name_only_when_it_changes(pg, new_console):
    console = add_server(new_console(), pg)
    for name in ("shop", "shop"):
        console.http.patch(console.base, json={"name": name}).raise_for_status()
    second, first = (row["summary"] for row in console.get("changes")["items"][:2])
    assert first.endswith(': rename it to "shop"')
    assert second == "Edit server shop: no change"


def test_an_edit_that_leads_to_another_cluster_is_refused_until_it_is_confirmed(new_pg, new_console):
    pg, other = new_pg("stock"), new_pg("stock")
    other.sql("CREATE TABLE restored ()")
    console = add_server(new_console(), pg)
    moved = {"dsn": other.dsn(user="watcher"), "action_dsn": other.dsn(user="owner")}
    for body in (moved, {"dsn": moved["dsn"]}, {"action_dsn": moved["action_dsn"]}):
        assert "another cluster" in problem(console.http.patch(console.base, json=body), 409)
    unreachable = console.http.patch(console.base, json={"dsn": "host=/nowhere"})
    assert "cannot tell" in problem(unreachable, 409)
    assert [error["path"] for error in unreachable.json()["errors"]] == [["restored"]]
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
    console.table("restored")


@pytest.mark.parametrize("step", ["remove", pytest.param("make read-only", marks=pytest.mark.long)])
def test_a_server_with_temporary_changes_is_not_removed_or_made_read_only_until_that_is_confirmed(
    new_pg, new_console, step
):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    console = add_server(new_console(), pg)

    def pause():
        expires_at = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        return console.alter(console.table("t"), set={"autovacuum_enabled": False}, expires_at=expires_at).json()

    def release(**terms):
        if step == "remove":
            return console.http.delete(console.base, params=terms)
        return console.http.patch(console.base, json={"allow_actions": False} | terms)

    pause()
    assert "1 temporary change: Set autovacuum_enabled to false on public.t" in problem(release(), 409)
    assert console.http.post(f"{console.base}/temporary-changes/end").status_code == 202
    until(lambda: console.get(f"{console.base}/changes", expiring=True)["total"] == 0)
    assert pg.reloptions("t") is None

    change_id = pause()["change_id"]
    release(leave_changes=True).raise_for_status()
    assert pg.reloptions("t") == ["autovacuum_enabled=false"]
    [row] = [row for row in console.get("/changes")["items"] if row["id"] == change_id]
    assert (row["expires_at"] is None) == (step == "remove")


def test_an_edit_connects_once_with_each_string(new_pg, new_console):
    pg = new_pg("stock", log_connections="on")
    console = add_server(new_console(), pg)
    for body in ({"dsn": pg.dsn()}, {"dsn": pg.dsn(user="watcher"), "action_dsn": pg.dsn(user="owner")}):
        start = len(pg.logged)
        console.http.patch(console.base, json=body).raise_for_status()
        assert pg.logged[start:].count("application_name=pgvac check") == 2


def test_a_confirmed_restore_connects_only_to_compare_two_strings(new_pg, new_console, tmp_path):
    pg = new_pg("stock", log_connections="on")
    console = add_server(new_console(), pg)

    def connections_to_save(**strings):
        start = len(pg.logged)
        console.http.patch(console.base, json=strings | {"restored": True}).raise_for_status()
        return pg.logged[start:].count("application_name=pgvac check")

    assert connections_to_save(dsn=pg.dsn()) == 2
    assert connections_to_save(dsn=pg.dsn(user="watcher"), action_dsn="") == 0
    # The restored server need not be up yet.
    assert connections_to_save(dsn=f"host={tmp_path}", action_dsn=f"host={tmp_path} user=owner") == 0
    assert console.server["address"] == f"{tmp_path}:5432"


def test_an_action_string_that_cannot_connect_is_named_by_a_check_and_can_still_be_saved(pg, new_console, tmp_path):
    console, body = new_console(), {"dsn": pg.dsn(user="watcher"), "action_dsn": f"host={tmp_path}"}
    response = console.http.post("/servers/check", json=body)
    assert "For actions: " in problem(response, 503)
    assert [error["path"] for error in response.json()["errors"]] == [["action_dsn"]]
    assert console.http.post("/servers", json=body).status_code == 201


def test_a_server_cannot_be_added_twice_even_by_requests_that_race(new_console, tmp_path):
    console = new_console()
    with ThreadPoolExecutor() as pool:
        body = {"dsn": f"host={tmp_path}", "name": "first"}
        responses = list(pool.map(lambda _: console.http.post("/servers", json=body), range(4)))
    assert sorted(response.status_code for response in responses) == [201, 409, 409, 409]
    console.http.patch(console.base, json={"dsn": f"host={tmp_path} password=new"}).raise_for_status()

    other = console.http.post("/servers", json={"dsn": f"host={tmp_path} port=1"}).json()
    refused = console.http.patch(f"/servers/{other['id']}", json={"dsn": f"host={tmp_path} port=5432"})
    assert 'already monitors this server, as "first"' in problem(refused, 409)
    assert [error["path"] for error in refused.json()["errors"]] == [["dsn"]]
    console.http.delete(console.base).raise_for_status()
    console.http.post("/servers", json=body).raise_for_status()
