import json

import httpx2
import pytest

from tests.support.console import ADMIN_TOKEN


def events(response):
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def test_a_stream_starts_with_a_snapshot_and_then_sends_changes(pg, console, name):
    pg.dirty_table(name)
    table = console.table(name)
    with pg.running(f"VACUUM {name}") as pid:
        console.vacuum(pid)
        with console.http.stream("GET", "/stream", params={"server_id": console.server["id"]}) as response:
            assert response.headers["x-accel-buffering"] == "no"
            assert "content-encoding" not in response.headers
            stream = events(response)
            snapshot = dict([next(stream), next(stream)])
            assert pid in {run["pid"] for run in snapshot["vacuums"]["items"]}
            assert snapshot["servers"]["total"] == 1
            later = next(data for event, data in stream if event == "vacuums")
            assert later != snapshot["vacuums"]
            console.run_job(table, skip_locked=True)
            assert ("changed", "jobs") in stream


def test_an_open_stream_ends_cleanly_at_shutdown(new_console):
    console = new_console()
    with console.client(ADMIN_TOKEN).stream("GET", "/stream") as response:
        stream = events(response)
        next(stream)
        assert console.stop() == 0
        try:
            list(stream)
        except httpx2.RemoteProtocolError:
            pytest.fail("the stream was cut off at the end of the grace period")
