"""The wraparound emergency plan."""

from dataclasses import dataclass

from fastapi import APIRouter

from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.jobs.job_view import JobView, view_of
from pgvac.domain.diagnosis.emergency import Ages, ages_of, forcing, holders_in_the_way
from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.query_text import holder_for
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.services.diagnosis import emergency
from pgvac.services.diagnosis.emergency import EmergencyPreview
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs

router = APIRouter(prefix="/servers/{server_id}/emergency", tags=["emergency"])
_LISTED = 25


@dataclass(frozen=True)
class Emergency:
    ages: Ages
    forcing: Ages
    """The plan takes every relation that is older."""
    stop_age: int
    holders: list[Holder]
    """To be released first."""
    databases: list[DatabaseAge]
    """Oldest first."""
    job: JobView | None
    """The last time that the plan was started."""
    follow_up: JobView | None


@router.get("")
async def read_emergency(caller: Viewer, console: TheConsole, server: TheServer) -> Emergency:
    store = console.store
    watch, job = await store.read(activity.get, server.id), await store.read(jobs.last_emergency, server.id)
    follower = await store.read(jobs.follower_of, job.id) if job else None
    return Emergency(
        ages=ages_of(watch.vitals),
        forcing=forcing(watch.vitals),
        stop_age=STOP_AGE,
        holders=[holder_for(caller.role, holder) for holder in holders_in_the_way(watch)],
        databases=sorted(watch.vitals.databases, key=lambda d: -max(d.xid_age, d.multixact_age))[:_LISTED],
        job=await view_of(store, job, 0) if job else None,
        follow_up=await view_of(store, follower, 0) if follower else None,
    )


@router.post("/preview")
async def preview_emergency(_: Operator, console: TheConsole, server: TheServer) -> EmergencyPreview:
    return await emergency.preview(console, server)


@router.post("", status_code=202)
async def start_emergency(caller: Operator, console: TheConsole, server: ActionableServer) -> JobView:
    """Starts the freezing at once, whatever else runs, and queues the ordinary vacuums that must follow it."""
    return await view_of(console.store, await emergency.start(console, server, caller.name))
