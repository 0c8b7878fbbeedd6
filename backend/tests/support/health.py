"""Servers, databases and their health with plain defaults, at the time `NOW`."""

from dataclasses import replace

from pgvac.domain.diagnosis.diagnosis import DiagnosisSummary
from pgvac.domain.diagnosis.health.health import health_of
from pgvac.domain.problems import Reason
from pgvac.domain.servers.blind_spots import Coverage
from pgvac.domain.servers.servers import Capabilities, Server, ServerStatus
from pgvac.domain.tables.tables import Database, DatabaseReading
from tests.support.diagnosis_facts import DAY_S, NOW, ago

FAILURE = Reason("It failed.", "Fix it.")
_CAPABILITIES = Capabilities(
    "18", 180000, ("run_history",), ago(DAY_S), "watcher", "app", True, False, False, True, True, True, True, 3, 1000
)


def monitored(status=None, **capabilities):
    healthy = ServerStatus(NOW, None, replace(_CAPABILITIES, **capabilities), watched_since=ago(DAY_S))
    return Server("s", "s", "here", "added", "sealed", None, False, replace(healthy, **status or {}))


def database(name="app", oid=1, read_s_ago=0, error=None, settings=None, table_count=0):
    reading = None if read_s_ago is None else DatabaseReading(ago(read_s_ago), 0, 0, settings or {}, 8192, False)
    return Database(oid, name, reading, error, table_count, 0, None, 0)


def health(server=None, databases=None, coverage=None, age_s=0, critical=0, warning=0, advice=0, snoozed=0):
    summary = DiagnosisSummary(critical, warning, advice, None, snoozed, coverage or Coverage(ago(age_s), 60, (), {}))
    return health_of(server or monitored(), [database()] if databases is None else databases, summary, NOW)


def kinds(server_health):
    return {spot.id: spot.kind for spot in server_health.not_seen}


def create_without_autovacuum(pg, numbers, rows=10_000):
    """Creates tables t0, t1 and so on, each of which has one finding: `autovacuum_off`."""
    for number in numbers:
        pg.sql(f"CREATE TABLE t{number} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, {rows})")
        pg.sql(f"ANALYZE t{number}")
