"""The wraparound emergency plan."""

from dataclasses import dataclass

from fastapi import APIRouter

from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.jobs.job_view import JobView, read_job_view
from pgvac.domain.diagnosis.emergency import plan
from pgvac.domain.diagnosis.emergency.plan import RefusedCounter
from pgvac.domain.diagnosis.wraparound import STOP_AGE, Wraparound, headline, most_urgent
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.ages import Ages, freeze_max_ages, is_older
from pgvac.domain.horizon.counter_rates import WraparoundCounter
from pgvac.domain.horizon.query_text import holder_visible_to
from pgvac.domain.horizon.temporary_tables import TemporaryHold, temporary_hold
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import Server, activity_is_outdated, why_activity_incomplete
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.diagnosis import emergency
from pgvac.services.diagnosis.emergency import EmergencyPreview
from pgvac.services.diagnosis.old_relations import running_vacuums
from pgvac.store.diagnosis import diagnoses
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/emergency", tags=["emergency"])
_MAX_DATABASES_LISTED = 25


@dataclass(frozen=True)
class EmergencyDatabase(DatabaseAge):
    needs_freezing: bool
    """Whether it is old enough for an anti-wraparound vacuum."""
    used_fraction: float
    """Its XID age or its multixact age, whichever is higher, as a fraction of `stop_age`."""


@dataclass(frozen=True)
class UrgentCounter:
    """The counter that runs out first, as the Wraparound screen has it."""

    counter: WraparoundCounter
    summary: str
    at_risk: bool
    used: int | None
    fraction_used: float | None
    left_seconds: float | None
    """The time until writes fail if nothing were frozen. It is null while the rate is 0 or unknown."""
    per_second: float | None
    autovacuum_seconds: float | None
    """How long autovacuum needs to lower the age by itself. It is null while something prevents that."""


@dataclass(frozen=True)
class Emergency:
    urgent: UrgentCounter | None
    """It is null until the server has been diagnosed."""
    needs_freezing: bool
    """Whether any database is old enough for an anti-wraparound vacuum, or multixact member space is short."""
    refuses: RefusedCounter | None
    """What the server has stopped assigning."""
    ages: Ages
    """The ages of the oldest database."""
    forcing: Ages
    """The ages that start an anti-wraparound vacuum. The plan freezes every relation that is older."""
    stop_age: int
    """The age at which the server refuses new XIDs or multixacts."""
    holders: list[Holder]
    """What holds back the xmin horizon, and must be released first."""
    temporary_tables: list[TemporaryHold]
    """The old temporary tables, which only their own sessions can vacuum."""
    run_ids: list[str]
    """The running vacuums that work on old relations."""
    databases: list[EmergencyDatabase]
    """The 25 oldest databases, oldest first."""
    job: JobView | None
    """The freezing job, from the last time that the plan was started."""
    follow_up: JobView | None
    """The ordinary vacuums that follow that job."""
    outdated: bool
    """Whether pgvac cannot read the server at present, so that this is only the last known state."""
    incomplete: Reason | None
    """Why there may be more holders than these."""


def _database_view(database: DatabaseAge, limits: Ages) -> EmergencyDatabase:
    return EmergencyDatabase(
        needs_freezing=is_older(database, limits),
        used_fraction=max(database.xid_age, database.multixact_age) / STOP_AGE,
        **vars(database),
    )


def _urgent_counter(wraparound: Wraparound, is_held: bool) -> UrgentCounter:
    status = most_urgent(wraparound)
    return UrgentCounter(
        counter=status.counter,
        summary=f"{headline(status)}.",
        at_risk=status.at_risk,
        used=status.used,
        fraction_used=status.fraction_used,
        left_seconds=status.left_seconds,
        per_second=status.rate.per_second if status.rate else None,
        autovacuum_seconds=status.freezing.oldest_seconds if status.freezing and not is_held else None,
    )


async def _freezing_run_ids(console: Console, server: Server) -> list[str]:
    running = await running_vacuums(console, server)
    swept = await console.store.read(tables.by_key, server.id, [run.progress.table for run in running])
    forced = {key for key, table in swept.items() if table.forced}
    return [
        run.id for run in running if run.progress.table in forced or run.progress.started_by == "autovacuum_wraparound"
    ]


@router.get("")
async def read_emergency(caller: Viewer, console: TheConsole, server: TheServer) -> Emergency:
    store = console.store
    state, job = await store.read(activity.get, server.id), await store.read(jobs.last_emergency, server.id)
    follow_up = await store.read(jobs.follow_up_of, job.id) if job else None
    limits, refuses = freeze_max_ages(state.snapshot), plan.refused_counter(state.snapshot)
    diagnosis = await store.read(diagnoses.find, server.id)
    holders = plan.holders_to_release(state)
    counters = diagnosis.wraparound.runways if diagnosis else ()
    temporary_tables = dict.fromkeys(table for status in counters for table in status.temporary_tables)
    databases = [_database_view(database, limits) for database in state.snapshot.databases]
    return Emergency(
        urgent=_urgent_counter(diagnosis.wraparound, bool(holders or temporary_tables)) if diagnosis else None,
        needs_freezing=plan.needs_freezing(state.snapshot),
        refuses=refuses,
        ages=plan.oldest_ages(state.snapshot),
        forcing=limits,
        stop_age=STOP_AGE,
        holders=[holder_visible_to(caller.role, holder) for holder in holders],
        temporary_tables=[temporary_hold(table, refuses == "xids") for table in temporary_tables],
        run_ids=await _freezing_run_ids(console, server),
        databases=sorted(databases, key=lambda database: -database.used_fraction)[:_MAX_DATABASES_LISTED],
        job=await read_job_view(store, job.id, 0) if job else None,
        follow_up=await read_job_view(store, follow_up.id, 0) if follow_up else None,
        outdated=activity_is_outdated(server, now()),
        incomplete=why_activity_incomplete(server, now()),
    )


@router.post("/preview")
async def preview_emergency(_: Operator, console: TheConsole, server: TheServer) -> EmergencyPreview:
    return await emergency.preview(console, server)


@router.post("", status_code=202)
async def start_emergency(caller: Operator, console: TheConsole, server: ActionableServer) -> JobView:
    """Starts the freezing at once, whatever else runs, and queues the ordinary vacuums that must follow it.

    The job may speed up or cancel an autovacuum of an old relation. It succeeds only once the server's age has fallen.
    """
    return await read_job_view(console.store, await emergency.start(console, server, caller.name))
