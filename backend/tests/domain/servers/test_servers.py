"""What a server's status says about what pgvac can see and do there."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.configuration import PreviouslyConfigured, ProbedServer
from pgvac.domain.problems import Reason
from pgvac.domain.servers.connection_errors import why_jobs_wait
from pgvac.domain.servers.extension import extension_database, recording_of
from pgvac.domain.servers.servers import (
    Capabilities,
    Server,
    ServerStatus,
    blind_spots,
    state_of,
    why_activity_incomplete,
    why_read_only,
    why_vacuums_incomplete,
)
from pgvac.domain.tables.tables import Database, DatabaseReading

NOW = datetime(2027, 1, 1, tzinfo=UTC)
FAILURE = Reason("It failed.", None)
HEALTHY = Capabilities(
    version="18.6",
    version_num=180006,
    features=("run_history",),
    started_at=NOW,
    role='a "role"',
    database="postgres",
    has_extension=True,
    standby=False,
    pooled=False,
    sees_all_activity=True,
    tracks_activities=True,
    tracks_delay=True,
    autovacuum=True,
    autovacuum_max_workers=3,
    deadlock_timeout_ms=1000,
)
NEVER_REACHED = Server("s", "s", "here", "added", "sealed", None, True, None)


def server(status=None, **capabilities):
    healthy_status = ServerStatus(NOW, None, replace(HEALTHY, **capabilities))
    return replace(NEVER_REACHED, status=replace(healthy_status, **status or {}))


def database(name="app", has_extension=False, error=None):
    return Database(1, name, DatabaseReading(NOW, 0, 0, {}, 8192, has_extension), error, 0, 0, None, 0)


def says(reason, words):
    return reason is None if words is None else words in reason.detail


@pytest.mark.parametrize(("age_s", "state"), [(12, "up"), (12.1, "stale"), (-12, "up"), (-12.1, "stale")])
def test_a_status_is_stale_when_it_is_over_12_seconds_old_or_from_before_the_clock_was_set_back(age_s, state):
    assert state_of(ServerStatus(NOW - timedelta(seconds=age_s), None, HEALTHY), NOW) == state


def test_a_server_is_connecting_until_it_has_a_status_and_down_while_that_has_an_error():
    assert (state_of(None, NOW), state_of(ServerStatus(NOW, FAILURE, HEALTHY), NOW)) == ("connecting", "down")


@pytest.mark.parametrize(
    ("monitored", "words"),
    [
        (server(), None),
        (replace(server(), allow_actions=False), "read-only"),
        (NEVER_REACHED, "not reached"),
        (server(standby=True), "standby"),
    ],
)
def test_actions_need_permission_and_a_primary_that_has_been_reached(monitored, words):
    assert says(why_read_only(monitored), words)


@pytest.mark.parametrize(
    ("monitored", "words"),
    [(server(), None), (server({"error": FAILURE}), "It failed"), (server(standby=True), "standby")],
)
def test_jobs_wait_for_a_primary_that_answers(monitored, words):
    assert says(why_jobs_wait(monitored, NOW), words)


@pytest.mark.parametrize(
    ("monitored", "words"),
    [
        (server(), None),
        (NEVER_REACHED, "not reached"),
        (server({"error": FAILURE}), "It failed"),
        (server({"checked_at": NOW - timedelta(minutes=1)}), "stopped answering"),
        (server(sees_all_activity=False), "hidden"),
        (server(tracks_activities=False), "track_activities"),
        (server(standby=True), "standby"),
    ],
)
def test_whatever_hides_running_vacuums_also_makes_the_activity_incomplete(monitored, words):
    for reason in (why_vacuums_incomplete(monitored, NOW), why_activity_incomplete(monitored, NOW)):
        assert says(reason, words)


def test_a_failed_activity_snapshot_leaves_the_running_vacuums_complete():
    failing = server({"activity_error": FAILURE})
    assert (why_vacuums_incomplete(failing, NOW), why_activity_incomplete(failing, NOW)) == (None, FAILURE)


def test_the_grant_that_fixes_a_blind_spot_quotes_the_role():
    [spot] = blind_spots(replace(HEALTHY, sees_all_activity=False))
    assert spot.sql == 'GRANT pg_monitor TO "a ""role""";'


def test_the_extension_is_used_in_the_connected_database_or_else_in_one_that_can_be_read():
    others = [database("a", True, FAILURE), database("b"), database("c", True), database("postgres", True)]
    without = replace(HEALTHY, has_extension=False)
    assert [
        extension_database(HEALTHY, others),
        extension_database(without, others),
        extension_database(without, others[3:]),
    ] == ["postgres", "c", None]


@pytest.mark.parametrize(
    ("monitored", "state"),
    [
        (server(), "on"),
        (server(features=()), "unpatched"),
        (server(has_extension=False), "no_extension"),
        (server(sees_all_activity=False), "hidden"),
        (server({"history_error": FAILURE}), "failed"),
    ],
)
def test_the_run_history_is_read_only_with_the_patch_the_extension_and_the_privilege(monitored, state):
    recording = recording_of(monitored, [])
    assert (recording.state, recording.reason is None) == (state, state == "on")


@pytest.mark.parametrize(
    ("probed", "is_same"),
    [
        (ProbedServer("new name", "new address", "1", NOW), True),
        (ProbedServer("restarted", "here", "1", NOW + timedelta(days=1)), True),
        (ProbedServer("its standby", "there", "1", NOW + timedelta(days=1)), False),
        (ProbedServer("behind the same pooler", "here", "2", NOW + timedelta(days=1)), False),
        (ProbedServer("s", "here"), True),
        (ProbedServer("unreachable", "here"), False),
    ],
)
def test_a_configured_server_is_recognised_after_its_connection_string_changes(probed, is_same):
    assert PreviouslyConfigured("id", "destination", "s", "here", "1", NOW).is_same(probed) == is_same
