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


def abandon_slots(pg, *names):
    """Creates replication slots that nothing reads, and writes enough WAL for each to be a finding."""
    pg.admin(*(f"SELECT pg_create_physical_replication_slot('{name}', true)" for name in names))
    for _ in range(2):
        pg.admin("SELECT pg_logical_emit_message(true, 'filler', '')", "SELECT pg_switch_wal()")
