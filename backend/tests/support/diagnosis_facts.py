"""Builds the facts that finding rules, verdicts and the simulator are given, with no server.

Each builder's defaults describe something healthy on a default PostgreSQL 18, so a test names only what is wrong:

    [finding] = stale_statistics.find(server(table(statistics="reset")))
"""

from dataclasses import fields, replace
from datetime import timedelta

from pgvac.domain.diagnosis.freeze_backlog import FreezeBacklog, FreezeEstimate
from pgvac.domain.diagnosis.outcomes.checking import check_outcomes
from pgvac.domain.diagnosis.outcomes.evidence import Evidence, TableInNeed, TablesInNeed
from pgvac.domain.diagnosis.outcomes.observations import observe
from pgvac.domain.diagnosis.outcomes.results import StoredOutcomes
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import wraparound_of
from pgvac.domain.horizon.activity import DatabaseAge, MultixactMembers
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import CounterReading
from pgvac.domain.problems import Reason
from pgvac.domain.runs.lanes import Lane, Span
from pgvac.domain.runs.progress import Counters, Progress, VacuumProcess
from pgvac.domain.runs.records import RunRecord
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.server_settings import Setting
from pgvac.domain.tables.needs import needs_of
from pgvac.domain.tables.tables import Database, DatabaseReading, Index, MaintenanceCounters, Table, TableKey
from pgvac.domain.tables.triggers import Trigger, Triggers
from tests.support.activity import LIMITS, backend, snapshot
from tests.support.values import START

NOW = START
DAY_S, MB, GB = 86_400, 1 << 20, 1 << 30
PERSISTENT_S = 300
"""Five times the default autovacuum_naptime."""
NEXT_XID, NEXT_MULTIXACT = 3_000_000_000, 2_000_000_000
DATABASE_OID = 5
KEY = TableKey(DATABASE_OID, 1)
"""The key of a `table()` that is given no `oid`."""
DISABLED = Reason("Autovacuum is turned off for this table.", None)

_SETTINGS = {
    "autovacuum": "on",
    "track_counts": "on",
    "autovacuum_vacuum_threshold": 50,
    "autovacuum_vacuum_scale_factor": 0.2,
    "autovacuum_vacuum_insert_threshold": 1000,
    "autovacuum_vacuum_insert_scale_factor": 0.2,
    "autovacuum_analyze_threshold": 50,
    "autovacuum_analyze_scale_factor": 0.1,
    "autovacuum_freeze_max_age": 200_000_000,
    "autovacuum_multixact_freeze_max_age": 400_000_000,
    "vacuum_freeze_min_age": 50_000_000,
    "autovacuum_vacuum_cost_delay": 2,
    "autovacuum_vacuum_cost_limit": -1,
    "vacuum_cost_limit": 200,
    "vacuum_cost_page_hit": 1,
    "vacuum_cost_page_miss": 2,
    "vacuum_cost_page_dirty": 20,
    "autovacuum_work_mem": -1,
    "maintenance_work_mem": 65_536,
    "shared_buffers": 16_384,
    "max_worker_processes": 8,
    "max_parallel_workers": 8,
    "max_logical_replication_workers": 4,
    "min_parallel_index_scan_size": 64,
    "min_parallel_table_scan_size": 1024,
}
_SETTINGS_FROM_18 = {"autovacuum_vacuum_max_threshold": 100_000_000, "vacuum_truncate": "on"}


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def with_unknowns(cls, **known):
    """Builds a dataclass with None in every field that is not given."""
    return cls(**dict.fromkeys(field.name for field in fields(cls)) | known)


def table(
    name="t",
    *,
    oid=KEY.oid,
    dead_rows=0,
    inserted_rows=0,
    changed_rows=0,
    dead_threshold=200_050,
    insert_threshold=201_000,
    analyze_threshold=100_050,
    xid_age=1000,
    multixact_age=0,
    vacuumed_s_ago=3600,
    due_for_s=None,
    in_vain=None,
    runs=(),
    main_table_reloptions=None,
    version=18,
    settings=None,
    **table_fields,
):
    """Builds the facts of a table of a million rows and 100 MB. `table_fields` are any other fields of Table."""
    plain = Table(
        key=TableKey(DATABASE_OID, oid),
        schema="public",
        name=name,
        kind="table",
        persistence="permanent",
        system=False,
        parent=None,
        toast_oid=None,
        size_bytes=100 * MB,
        rows=1_000_000,
        dead_rows=dead_rows,
        visible_share=1.0,
        frozen_share=0.0 if version >= 18 else None,
        frozen_xid=NEXT_XID - xid_age,
        min_multixact=NEXT_MULTIXACT - multixact_age,
        freeze_max_age=LIMITS.freeze_max_age,
        statistics="counted",
        vacuums=MaintenanceCounters(None, ago(vacuumed_s_ago), 0, 1),
        analyzes=None,
        reloptions={},
        autovacuum_off=None,
        triggers=Triggers(
            Trigger(dead_rows, dead_threshold),
            Trigger(inserted_rows, insert_threshold),
            Trigger(changed_rows, analyze_threshold),
        ),
        indexes=(),
    )
    values = _SETTINGS | (_SETTINGS_FROM_18 if version >= 18 else {}) | (settings or {})
    server_settings = {name: Setting(str(value), "default", None) for name, value in values.items()}
    reading = DatabaseReading(NOW, NEXT_XID, NEXT_MULTIXACT, server_settings, 8192, False)
    plain = replace(plain, **table_fields)
    needs = needs_of(plain, replace(reading, at=ago(due_for_s or 0)))
    return TableFacts(
        table=plain,
        database="app",
        reading=reading,
        needs=needs and replace(needs, in_vain=in_vain),
        main_table_reloptions=main_table_reloptions,
        runs=tuple(runs),
    )


def index(oid=100, size_bytes=50 * MB, **index_fields):
    return replace(Index(oid, f"index_{oid}", "btree", size_bytes, scans=1, valid=True), **index_fields)


def autovacuum(
    seconds=1,
    *,
    outcome="succeeded",
    ended_s_ago=60,
    asleep_fraction=0,
    index_passes=1,
    index_seconds=None,
    removed_rows=None,
    **run_fields,
):
    """Builds a run on the default table. It is still running if `ended_s_ago` is None.

    An `outcome` of None is a stock server's, which reports none. `index_seconds` maps index OIDs to the time on each.
    """
    observed_at = ago(ended_s_ago or 0)
    started_at = observed_at - timedelta(seconds=seconds)
    progress = with_unknowns(
        Progress,
        kind="vacuum",
        table=KEY,
        server_run_id=1 if outcome else None,
        started_by="autovacuum",
        counters=with_unknowns(Counters, index_passes=index_passes),
        leader=VacuumProcess(1, "scanning heap"),
    )
    spans, at = [], started_at
    index_seconds = index_seconds or {}
    for index_oid, span_s in {None: seconds - sum(index_seconds.values()), **index_seconds}.items():
        phase = "vacuuming indexes" if index_oid else "scanning heap"
        spans.append(Span(1, phase, index_oid, at, at + timedelta(seconds=span_s), None, None))
        at = spans[-1].ended_at
    ended = ended_s_ago is not None
    run = Run(
        id="run",
        progress=progress,
        started_at=started_at,
        start_uncertain=False,
        observed_at=observed_at,
        ended_at=observed_at if ended else None,
        lanes=(Lane(None, tuple(spans)),),
        working_s=seconds,
        asleep_s=seconds * asleep_fraction,
        record=with_unknowns(RunRecord, outcome=outcome, tuples_removed=removed_rows) if ended and outcome else None,
        ended_between=(observed_at, observed_at) if ended else None,
    )
    return replace(run, **run_fields)


def session(pid=10, *, xid_age=None, seconds=1, **backend_fields):
    """Builds a session in database app whose transaction began `seconds` ago, and that has an XID if given its age."""
    xid = None if xid_age is None else NEXT_XID - xid_age
    plain = backend(pid, -seconds, database_oid=DATABASE_OID, state="idle in transaction", xid=xid)
    return replace(plain, **backend_fields)


def autovacuum_worker(pid=20, *, table=KEY, anti_wraparound=False):
    query = "autovacuum: VACUUM public.t" + (" (to prevent wraparound)" if anti_wraparound else "")
    return session(pid, type="autovacuum worker", state="active", query=query, command="vacuum", table=table)


def activity(
    *backends,
    xid_age=1000,
    multixact_age=0,
    members=0,
    xids_per_second=None,
    saturated_s=None,
    truncations=(),
    limits=None,
    **snapshot_fields,
):
    """Builds the activity of a server whose one database has these ages. `limits` overrides fields of VacuumLimits."""
    latest = snapshot(
        0,
        *backends,
        next_xid=NEXT_XID,
        next_multixact=NEXT_MULTIXACT,
        members=MultixactMembers(members, None if members is not None else Reason("The role cannot count them.", None)),
        limits=replace(LIMITS, **limits or {}),
        databases=(DatabaseAge(DATABASE_OID, "app", True, xid_age, multixact_age),),
    )
    readings = [CounterReading(NOW, NEXT_XID, NEXT_MULTIXACT, members)]
    if xids_per_second is not None:
        readings.insert(0, CounterReading(ago(100), NEXT_XID - 100 * xids_per_second, NEXT_MULTIXACT, members))
    saturated_since = None if saturated_s is None else ago(saturated_s)
    return ActivityState(replace(latest, **snapshot_fields), tuple(readings), saturated_since, tuple(truncations))


def capabilities(version=18, *, autovacuum=True):
    return with_unknowns(
        Capabilities,
        version_num=version * 10_000,
        features=(),
        autovacuum=autovacuum,
        cluster=0,
        sees_all_activity=True,
        tracks_activities=True,
    )


def freeze_backlog(*tables, freeze_seconds=1, shares_cost_limit=True):
    """Each table takes `freeze_seconds` to freeze, and a tenth of that without the cost-based delay."""
    estimate = FreezeEstimate(freeze_seconds, shares_cost_limit, freeze_seconds / 10)
    estimates = {facts.table.key: estimate for facts in tables if facts.autovacuum_can_reach}
    return FreezeBacklog(tables, estimates, {}, {})


_IDLE = activity()


def _in_need(tables):
    rows = [
        TableInNeed(
            str(key := facts.table.key),
            key.database_oid,
            key.oid,
            facts.needs,
            facts.table.dead_rows or 0,
            facts.last_vacuum_at,
        )
        for facts in tables
        if facts.needs
    ]
    databases = {
        (oid := facts.table.key.database_oid): Database(oid, facts.database, facts.reading, None, 1, 0, None, 0)
        for facts in tables
    }
    unfinished = {str(facts.table.key): [run for run in facts.runs if run.outcome != "succeeded"] for facts in tables}
    return TablesInNeed(sorted(rows, key=lambda row: -row.dead_rows), databases, unfinished)


def server(
    *tables, activity=_IDLE, running=(), version=18, freeze_seconds=1, previous=None, snoozed=(), **server_fields
):
    """`previous` holds the stored outcomes of the diagnosis before. By default, pgvac has watched for a day."""
    watched = replace(observe(None, activity, []), since=ago(DAY_S))
    evidence = Evidence(
        in_need=_in_need(tables),
        capabilities=server_fields.get("capabilities", capabilities(version)),
        activity=activity,
        running=running,
        wraparound=wraparound_of(activity, freeze_backlog(*tables, freeze_seconds=freeze_seconds), ()),
    )
    plain = ServerFacts(
        capabilities=evidence.capabilities,
        activity=activity,
        tables=tables,
        outcomes=check_outcomes(evidence, previous or StoredOutcomes((), watched), snoozed),
        databases=list(evidence.in_need.databases.values()),
        running_vacuums={run.progress.table: run for run in running},
        wraparound=evidence.wraparound,
        replication=None,
        late_expiries=(),
    )
    return replace(plain, **server_fields)


def severities(rule, server_facts):
    """Returns the severity of each finding of a rule, which is an empty list if the rule does not fire."""
    return [finding.severity for finding in rule.find(server_facts)]
