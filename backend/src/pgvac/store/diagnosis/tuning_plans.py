"""Each server's latest tuning plan, and the plans that have been previewed or applied."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from pgvac.domain.diagnosis.tuning_plan.applications import PREVIEW_LIFETIME, PlanApplication, PlanOutcome
from pgvac.domain.diagnosis.tuning_plan.plan import TuningPlan
from pgvac.domain.problems import Conflict, NotFound, Unavailable
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import changes, plan_applications, tuning_plans

MAX_PREVIEWS = 20


@dataclass(frozen=True)
class ChangeCounts:
    """Counts an application's changes: one for each table, and one for the server's settings."""

    in_force: int
    undone: int
    not_made: int
    """These failed, were refused, or were never sent."""


def save(conn: Connection, lease: leases.Lease, plan: TuningPlan) -> None:
    leases.require(conn, lease)
    upsert(conn, tuning_plans, [{"server_id": lease.server_id, "document": plan}])


def find(conn: Connection, server_id: str) -> TuningPlan | None:
    plan: TuningPlan | None = conn.scalar(select(tuning_plans.c.document).where(tuning_plans.c.server_id == server_id))
    return plan


def get(conn: Connection, server_id: str) -> TuningPlan:
    if (plan := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not made a tuning plan for this server yet.", "It follows the first diagnosis.")
    return plan


def add_preview(conn: Connection, application: PlanApplication) -> None:
    """Only the server's latest previews are kept."""
    conn.execute(insert(plan_applications).values(vars(application)))
    previews = select(plan_applications.c.id).filter_by(server_id=application.server_id, applied_at=None)
    older_ids = conn.scalars(previews.order_by(plan_applications.c.previewed_at.desc()).offset(MAX_PREVIEWS)).all()
    conn.execute(delete(plan_applications).filter_by(applied_at=None).where(plan_applications.c.id.in_(older_ids)))


def get_application(conn: Connection, server_id: str, application_id: str) -> PlanApplication:
    query = select(plan_applications).filter_by(server_id=server_id, id=application_id)
    if (row := conn.execute(query).mappings().first()) is None:
        raise NotFound(
            "There is no such previewed or applied plan.", "A preview lasts an hour at most. Preview it again."
        )
    return PlanApplication(**row)


def applied(conn: Connection, server_id: str, limit: int, offset: int = 0) -> tuple[list[PlanApplication], int]:
    """Returns the applied plans, newest first, and their number."""
    query = select(plan_applications).filter_by(server_id=server_id).where(plan_applications.c.applied_at.is_not(None))
    rows = conn.execute(query.order_by(plan_applications.c.applied_at.desc()).limit(limit).offset(offset)).mappings()
    return [PlanApplication(**row) for row in rows], count(conn, query.with_only_columns(plan_applications.c.id))


def claim(conn: Connection, application_id: str, actor: str, now: datetime, outcome: PlanOutcome) -> None:
    """Marks a preview as applied before anything is sent, so that only one request can apply it."""
    unclaimed = update(plan_applications).filter_by(id=application_id, applied_at=None)
    if not conn.execute(unclaimed.values(applied_at=now, applied_by=actor, outcome=outcome)).rowcount:
        raise Conflict(
            "That preview has been applied already, or has expired.", "The Tuning screen shows what became of it."
        )


def set_outcome(conn: Connection, lease: leases.Lease, application_id: str, outcome: PlanOutcome) -> None:
    leases.require(conn, lease)
    conn.execute(update(plan_applications).filter_by(id=application_id).values(outcome=outcome))


def remove(conn: Connection, application_id: str) -> None:
    conn.execute(delete(plan_applications).filter_by(id=application_id))


def change_counts(conn: Connection, application: PlanApplication) -> ChangeCounts:
    query = select(changes.c.undone_by).where(changes.c.state.in_(("applied", "unconfirmed")))
    parts = changes.c.batch_id == application.id, changes.c.id == (application.change_id or "")
    made = [undone_by for part in parts for undone_by in conn.scalars(query.where(part))]
    planned_count = len(application.previewed.tables) + bool(application.change_id)
    return ChangeCounts(made.count(None), len(made) - made.count(None), planned_count - len(made))


def expire(conn: Connection, before: datetime, now: datetime) -> None:
    """The changes of a deleted application stay in the audit trail, where they can still be undone."""
    columns = plan_applications.c
    unused = columns.applied_at.is_(None) & (columns.previewed_at < now - PREVIEW_LIFETIME)
    conn.execute(delete(plan_applications).where(unused | (columns.applied_at < before)))
