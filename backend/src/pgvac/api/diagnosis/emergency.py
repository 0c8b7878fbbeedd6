"""The wraparound emergency plan."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.jobs.job_view import JobView, read_job_view
from pgvac.domain.diagnosis.emergency import Ages, freeze_max_ages, holders_to_release, oldest_ages, refused_counter
from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.query_text import holder_visible_to
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import activity_is_outdated, why_activity_incomplete
from pgvac.services.clock import now
from pgvac.services.diagnosis import emergency
from pgvac.services.diagnosis.emergency import EmergencyPreview
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs

router = APIRouter(prefix="/servers/{server_id}/emergency", tags=["emergency"])
_MAX_DATABASES_LISTED = 25


@dataclass(frozen=True)
class EmergencyDatabase(DatabaseAge):
    needs_freezing: bool
    """Whether it is old enough for an anti-wraparound vacuum."""
    used_fraction: float
    """Its XID age or its multixact age, whichever is higher, as a fraction of `stop_age`."""


@dataclass(frozen=True)
class Emergency:
    needs_freezing: bool
    """Whether any database is old enough for an anti-wraparound vacuum."""
    refuses: Literal["xids", "multixacts"] | None
    """What the server has stopped assigning."""
    ages: Ages
    """The ages of the oldest database."""
    forcing: Ages
    """The ages that start an anti-wraparound vacuum. The plan freezes every relation that is older."""
    stop_age: int
    """The age at which the server refuses new XIDs or multixacts."""
    holders: list[Holder]
    """What holds back the xmin horizon, and must be released first."""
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
        needs_freezing=Ages(database.xid_age, database.multixact_age).exceeds(limits),
        used_fraction=max(database.xid_age, database.multixact_age) / STOP_AGE,
        **vars(database),
    )


@router.get("")
async def read_emergency(caller: Viewer, console: TheConsole, server: TheServer) -> Emergency:
    store = console.store
    state, job = await store.read(activity.get, server.id), await store.read(jobs.last_emergency, server.id)
    follow_up = await store.read(jobs.follow_up_of, job.id) if job else None
    ages, limits = oldest_ages(state.snapshot), freeze_max_ages(state.snapshot)
    databases = [_database_view(database, limits) for database in state.snapshot.databases]
    return Emergency(
        needs_freezing=ages.exceeds(limits),
        refuses=refused_counter(ages),
        ages=ages,
        forcing=limits,
        stop_age=STOP_AGE,
        holders=[holder_visible_to(caller.role, holder) for holder in holders_to_release(state)],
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
    """Starts the freezing at once, whatever else runs, and queues the ordinary vacuums that must follow it."""
    return await read_job_view(console.store, await emergency.start(console, server, caller.name))
