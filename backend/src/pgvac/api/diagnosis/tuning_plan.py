"""A server's tuning plan: reading it, exporting it, applying it, and undoing that."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import Field

from pgvac.api.changes.changes import ChangeView, LockWaitBody, change_view
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Offset, Page, Private, Word
from pgvac.domain.changes.changes import Change
from pgvac.domain.diagnosis.tuning_plan import export
from pgvac.domain.diagnosis.tuning_plan.applications import PlanApplication, PlanOutcome
from pgvac.domain.diagnosis.tuning_plan.plan import TuningPlan
from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.providers.providers import SettingsFormat
from pgvac.domain.providers.settings_steps import as_file
from pgvac.domain.servers.servers import require_capabilities, why_out_of_date
from pgvac.domain.settings.server_settings import configuration_snippet
from pgvac.domain.settings.values import Edits, display_texts
from pgvac.domain.tables.server_values import server_settings_of
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.diagnosis import plan_applications, tuning_plan
from pgvac.services.diagnosis.plan_applications import PlanChanges, PlanPreview
from pgvac.store.diagnosis import tuning_plans
from pgvac.store.diagnosis.tuning_plans import ChangeCounts
from pgvac.store.tables import databases

router = APIRouter(prefix="/servers/{server_id}/tuning-plan", tags=["tuning plan"])
_EXTENSIONS = {"command": "sh", "terraform": "tf", "manifest": "yaml", "sql": "sql"}
_MAX_STEPS = 200


@dataclass(frozen=True, kw_only=True)
class TuningPlanView(TuningPlan):
    settings: Private[dict[str, str]]
    outdated: Reason | None
    """Why the plan may not describe the server as it is now."""


class ChosenSteps(LockWaitBody):
    steps: Annotated[list[Word], Field(min_length=1, max_length=_MAX_STEPS)] | None = None
    """The ids of the steps. By default, they are all that are not optional and need no restart."""


class PreviewToApply(LockWaitBody):
    seen: Word
    """From the preview."""


@dataclass(frozen=True, kw_only=True)
class AppliedPlan:
    id: str
    """It is also the `batch_id` of the changes to its tables."""
    applied_at: datetime
    applied_by: str
    steps: tuple[str, ...]
    """Their titles."""
    change_id: str | None
    """The change to the server's settings."""
    changes: ChangeCounts
    awaited_settings: Edits
    """The settings that are not in force yet, since they need a restart or must be set elsewhere."""
    outcome: PlanOutcome
    """It is measured for a week, or until an undo or the next applied plan."""


class PlanResult(Page[ChangeView]):
    """Has an audit row for the settings, and one for each table. Check their states, since some may have failed."""

    id: str


async def _view(console: Console, application: PlanApplication) -> AppliedPlan:
    previewed, outcome = application.previewed, application.outcome
    assert application.applied_at and application.applied_by and outcome  # noqa: PT018
    return AppliedPlan(
        id=application.id,
        applied_at=application.applied_at,
        applied_by=application.applied_by,
        steps=previewed.titles,
        change_id=application.change_id,
        changes=await console.store.read(tuning_plans.change_counts, application),
        awaited_settings=display_texts(previewed.awaited_settings) if outcome.awaiting_settings else {},
        outcome=outcome,
    )


def _result(application_id: str, rows: list[Change]) -> PlanResult:
    return PlanResult(id=application_id, items=[change_view(row) for row in rows], total=len(rows))


@router.get("")
async def read_tuning_plan(_: Viewer, console: TheConsole, server: TheServer) -> TuningPlanView:
    """Names what limits autovacuum, and lists the steps that would help, least disruptive first."""
    plan, outdated = await console.store.read(tuning_plans.get, server.id), why_out_of_date(server, now())
    for database in await console.store.read(databases.of_server, server.id):
        if database.error and not outdated:
            outdated = Reason(
                f'Database "{database.name}" cannot be read: {database.error.detail}', database.error.hint
            )
    return TuningPlanView(**vars(plan), outdated=outdated)


@router.get("/export", response_class=PlainTextResponse)
async def export_tuning_plan(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    part: Literal["all", "settings", "reloptions"] = "all",
    step: Annotated[list[Word] | None, Query(max_length=_MAX_STEPS)] = None,
    format: SettingsFormat | None = None,
) -> PlainTextResponse:
    """Returns the given steps, or else all that are not optional, as a script for psql.

    It only names settings that a provider keeps.
    `settings` gives only the server settings: as lines of a configuration file, or in one of the provider's
    `settings_formats`. `reloptions` gives the rest of the script.
    """
    draft = await tuning_plan.draft(console.store, server)
    steps = draft.choose(step) if step else [each for each in draft.steps if not each.shown.optional]
    settings = export.settings_of(steps)
    capabilities = require_capabilities(server)
    if format:
        if part != "settings":
            raise Invalid("Only the server settings come in a provider's format.", "Add part=settings.", field="format")
        if not capabilities.provider or format not in capabilities.provider.settings_formats:
            raise Invalid(f"This server's provider has no format {format}.", "Leave the format out.", field="format")
        in_force = server_settings_of(await console.store.read(databases.of_server, server.id))
        text, extension = as_file(capabilities.provider_steps(dict(settings), in_force), format), _EXTENSIONS[format]
    elif part == "settings":
        text, extension = configuration_snippet(dict(settings)), "conf"
    else:
        changes = export.table_changes(steps)
        text, extension = export.psql_script(settings if part == "all" else {}, changes, capabilities.provider), "sql"
    headers = {"Content-Disposition": f'attachment; filename="pgvac-tuning-plan.{extension}"'}
    return PlainTextResponse(f"{text}\n" if text else "", headers=headers)


@router.post("/applications/preview")
async def preview_tuning_plan(
    caller: Operator, console: TheConsole, server: TheServer, body: ChosenSteps | None = None
) -> PlanPreview:
    """Shows what the steps would send, and predicts the effect of the part that pgvac and the caller may change."""
    body = body or ChosenSteps()
    return await plan_applications.preview(console, server, caller, body.steps, body.lock_wait())


@router.post("/applications")
async def apply_tuning_plan(
    caller: Operator, console: TheConsole, server: ActionableServer, body: PreviewToApply
) -> PlanResult:
    """Sends exactly what the preview showed. It is refused if one of the old values has changed since."""
    return _result(body.seen, await plan_applications.apply(console, server, caller, body.seen, body.lock_wait()))


@router.get("/applications")
async def list_applied_plans(
    _: Viewer, console: TheConsole, server: TheServer, limit: Annotated[int, Query(ge=1, le=50)] = 5, offset: Offset = 0
) -> Page[AppliedPlan]:
    """Lists the applied plans, newest first, each with its predicted and its actual figures."""
    applications, total = await console.store.read(tuning_plans.applied, server.id, limit, offset)
    return Page(items=[await _view(console, application) for application in applications], total=total)


@router.post("/applications/{application_id}/undo/preview")
async def preview_plan_undo(
    caller: Operator, console: TheConsole, server: TheServer, application_id: Word, body: LockWaitBody | None = None
) -> PlanChanges:
    lock_wait = (body or LockWaitBody()).lock_wait()
    return await plan_applications.preview_undo(console, server, caller, application_id, lock_wait)


@router.post("/applications/{application_id}/undo")
async def undo_applied_plan(
    caller: Operator,
    console: TheConsole,
    server: ActionableServer,
    application_id: Word,
    body: LockWaitBody | None = None,
) -> PlanResult:
    """Puts back the earlier values. The settings, or a table, that someone has changed since are left alone."""
    lock_wait = (body or LockWaitBody()).lock_wait()
    rows = await plan_applications.undo_application(console, server, caller, application_id, lock_wait)
    return _result(application_id, rows)
