import pytest

from pgvac.configuration import read_configuration
from pgvac.domain.problems import Invalid
from pgvac.settings import Settings
from tests.support.console import SLOW, problem
from tests.support.receivers import SECRET
from tests.support.waiting import until

SERVER = '[[servers]]\nname = "a"\ndsn = "host=/nowhere"\nallow_actions = true\n'
POLICY = '[[servers.policies]]\nname = "p"\nselection.pattern = "t*"\nset.autovacuum_vacuum_threshold = 7\n'
ROUTE = '[[alert_routes]]\nname = "r"\nreceiver = { kind = "slack", url = "http://127.0.0.1:1/hunter2" }\n'


def read(tmp_path, content):
    file = tmp_path / "pgvac.toml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_configuration(Settings(config=file))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (SERVER + "port 5\n", "line 5"),
        (SERVER.encode() + b"# \xe9\n", "Line 5 is not UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("server = []", "There is no field server. The fields are servers, alert_routes"),
        (SERVER + SERVER + "dns = 'hunter2'", "servers[2]: There is no field dns"),
        (SERVER + SERVER, 'servers[2].name: "a" is used twice'),
        (SERVER.replace("true", '"hunter2"'), "servers[1].allow_actions: "),
        (SERVER.replace("host=/nowhere", "hunter2"), "servers[1].dsn: The connection string cannot be parsed"),
        (SERVER.replace("nowhere", "${NOT_SET}"), "servers[1].dsn: The variable NOT_SET is not set"),
        (SERVER + POLICY.replace("7", "-7"), "servers[1].policies[1]: -7 is out of range for autovacuum_vacuum_thr"),
        (SERVER + POLICY.replace("vacuum_thr", "vacum_thr"), '"autovacuum_vacum_threshold" is not'),
        (SERVER + POLICY + POLICY, 'servers[1].policies[2].name: "p" is used twice'),
        (SERVER.replace("true", "false") + POLICY, "servers[1].policies[1]: It cannot be enforced"),
        (SERVER + ROUTE + 'servers = ["b"]', 'alert_routes[1].servers: This file has no server "b"'),
        (ROUTE.replace("http://", ""), "alert_routes[1].receiver.url: Enter an address"),
        (ROUTE.replace("slack", "hunter2"), "alert_routes[1].receiver: Set 'kind' to one of 'slack', 'pagerduty'"),
        (ROUTE + 'rules = ["failed_job"]\nleast_severity = "critical"', "this route would get nothing"),
        (SERVER.replace("[[servers]]", "[servers]"), "servers: Give a list"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_is_named_by_its_line_or_key_and_no_secret_is_repeated(tmp_path, content, words):
    with pytest.raises(Invalid) as refusal:
        read(tmp_path, content)
    assert str(refusal.value).startswith(f"{tmp_path}/pgvac.toml: ")
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value.reason)


def test_it_takes_variables_a_windows_editors_file_and_a_folder_beside_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACE", "${x}")
    text = (
        SERVER.replace("nowhere", "${PLACE}$${PLACE}")
        + 'log_dir = "logs"\n'
        + POLICY
        + "set.toast.vacuum_truncate = false"
    )
    [server] = read(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig")).servers
    assert (server.dsn, server.log_folder) == ("host=/${x}${PLACE}", tmp_path / "logs")
    assert server.policies[0].edits == {"autovacuum_vacuum_threshold": "7", "toast.vacuum_truncate": "false"}


@pytest.mark.long
def test_the_file_decides_at_every_start_and_the_api_cannot_change_it(new_pg, new_console, web, tmp_path):
    pg, file = new_pg(), tmp_path / "pgvac.toml"
    pg.sql("CREATE TABLE t ()")
    server = SERVER.replace("host=/nowhere", pg.dsn())
    receiver = f'receiver = {{ kind = "webhook", url = "{web.url}/hook", secret = "${{HOOK}}" }}'
    file.write_text(f'{server}{POLICY}[[alert_routes]]\nname = "r"\nservers = ["a"]\n{receiver}')

    def start():
        return new_console("--config", file, env={"HOOK": SECRET, "no_proxy": "127.0.0.1"}).ready()

    console = start()
    until(lambda: pg.reloptions("t") == ["autovacuum_vacuum_threshold=7"])
    [policy], [route] = console.get(f"{console.base}/policies")["items"], console.get("/alerts/routes")["items"]
    assert route["server_ids"] == [console.server["id"]]
    console.http.post(f"/alerts/routes/{route['id']}/test").raise_for_status()
    assert len(web.taken()) == 1
    body = {"name": "mine", "selection": {"pattern": "x"}, "reset": ["fillfactor"]}
    paths = {f"{console.base}/policies/{policy['id']}": body, f"/alerts/routes/{route['id']}": {"name": "x"}}
    for path, edit in paths.items():
        assert "configuration file" in problem(console.http.put(path, json=edit), 409)
    for path in (console.base, *paths):
        assert "configuration file" in problem(console.http.delete(path), 409)
    console.post("/policies", 201, **body)

    console.stop()
    start().stop()
    first = POLICY.replace('"p"', '"first"').replace("7", "8")
    file.write_text(file.read_text().replace(POLICY, first + POLICY).replace("/hook", "/other"))
    console = start()
    until(lambda: pg.reloptions("t") == ["autovacuum_vacuum_threshold=8"])
    assert console.get("/changes", kind="console", search="Edit alert route")["total"] == 1
    console.stop()
    file.write_text(server)
    console = start()
    assert [remaining["name"] for remaining in console.get(f"{console.base}/policies")["items"]] == ["mine"]
    assert console.get("/alerts/routes")["total"] == 0
    summaries = [row["summary"].split(":")[0] for row in console.audit(kind="console") if "file" in row["actor"]]
    assert sorted(summary for summary in summaries if summary.endswith(" p")) == [
        f"{verb} policy p" for verb in ("Add", "Edit", "Remove")
    ]


def test_leaving_a_flag_out_deletes_nothing(new_pg, new_console, tmp_path):
    pg, file = new_pg("stock"), tmp_path / "pgvac.toml"
    pg.dirty_table("t", indexes=0)
    file.write_text(SERVER.replace("host=/nowhere", pg.dsn()) + POLICY + ROUTE)
    console = new_console("--config", file, "--max-jobs", "1", "host=/elsewhere")
    ids = {server["name"]: server["id"] for server in console.get("/servers")["items"]}
    console.base = f"/servers/{ids['a']}"
    table = console.table("t")
    for _ in range(2):
        console.start_job(table, **SLOW)
    job_id = console.start_job(table)
    console.stop()

    def sources():
        return {server["name"]: server["source"] for server in console.get("/servers")["items"]}

    console = new_console("--max-jobs", "1")
    assert sources() == {"a": "configured", "/elsewhere:5432": "added"}
    assert console.get(f"/jobs/{job_id}")["state"] == "queued"
    assert [console.get(path)["total"] for path in (f"/servers/{ids['a']}/policies", "/alerts/routes")] == [1, 1]
    console.http.delete(f"/servers/{ids['/elsewhere:5432']}").raise_for_status()
    console.stop()

    # Taking it out of the file is deliberate, but its jobs would be lost.
    file.write_text("")
    console = new_console("--config", file, "--max-jobs", "1")
    assert sources() == {"a": "added"}
    assert console.get("/alerts/routes")["total"] == 0


def test_a_server_that_is_taken_out_of_the_file_is_removed(new_console, tmp_path):
    file = tmp_path / "pgvac.toml"
    file.write_text(SERVER)
    new_console("--config", file).stop()
    file.write_text("")
    assert new_console("--config", file).get("/servers")["total"] == 0


def test_history_follows_the_cluster_when_the_user_changes(new_pg, new_console):
    pg = new_pg("stock")
    console = new_console(pg.dsn(user="watcher")).ready()
    server_id = console.server["id"]
    console.stop()
    pg.stop()
    pg.start()
    console = new_console(pg.dsn()).ready()
    assert (console.server["id"], console.server["capabilities"]["role"]) == (server_id, "postgres")
    console.stop()
    pg.stop()
    assert new_console(pg.dsn()).server["id"] == server_id
