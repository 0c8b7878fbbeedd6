"""Tells the author of a change to reloptions what else the change will do."""

from collections.abc import Collection, Mapping

from pgvac.domain.changes import chunks, expiry
from pgvac.domain.runs.worker_plan import WORKERS_RELOPTION, plan_workers
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.server_settings import Settings
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.domain.tables.triggers import thresholds
from pgvac.monitored.changes import ReloptionPlan
from pgvac.services.console import Console
from pgvac.store.changes import changes, policies
from pgvac.store.tables import selections

_THRESHOLD_LABELS = (
    "Dead rows that start a vacuum",
    "Inserted rows that start a vacuum",
    "Changed rows that start an ANALYZE",
)


def on_plan(plan: ReloptionPlan, settings: Settings) -> list[str]:
    return [
        *chunks.preview_notes(plan.target.ref, len(plan.chunks), plan.chunk_changes, plan.edits),
        *reloptions.side_effects(plan.edits, plan.target.options, settings),
    ]


def on_thresholds(table: Table, plan: ReloptionPlan, settings: Settings) -> list[str]:
    # Only the ratio of frozen pages to pages matters.
    pages = 10**6
    frozen_pages = round((table.frozen_share or 0) * pages)

    def describe(options: Mapping[str, str]) -> list[str]:
        rows = thresholds(
            lambda name: reloptions.effective_number(name, options, settings), table.rows or 0, pages, frozen_pages
        )
        return ["never" if threshold is None else f"about {threshold:,.0f}" for threshold in rows]

    options = plan.target.options
    compared = zip(
        _THRESHOLD_LABELS, describe(options), describe(reloptions.with_edits(plan.edits, options)), strict=True
    )
    return [f"{label}: {after}, instead of {before}." for label, before, after in compared if before != after]


def on_workers(table: Table, plan: ReloptionPlan, reading: DatabaseReading) -> list[str]:
    before = plan_workers(table, plan.target.options, reading)
    after = plan_workers(table, reloptions.with_edits(plan.edits, plan.target.options), reading)
    if WORKERS_RELOPTION not in plan.edits or before is None or after is None:
        return []
    limit = "its large indexes" if after.caps[0].name == "indexes" else after.caps[0].name
    comparison = "as now" if after.launched == before.launched else f"instead of {before.launched}"
    return [f"Workers for its autovacuum: {after.launched}, {comparison}, limited by {limit}."]


async def on_expiries(console: Console, server_id: str, table_ids: Collection[str], edits: Edits) -> list[str]:
    return expiry.preview_notes(await console.store.read(changes.expiring_on_tables, server_id, table_ids), edits)


async def on_policies(console: Console, server_id: str, table_ids: Collection[str], edits: Edits) -> list[str]:
    notes = []
    for policy in await console.store.read(policies.of_server, server_id):
        contested = ", ".join(name for name, text in edits.items() if policy.edits.get(name, text) != text)
        if policy.enforce and contested:
            covered = await console.store.read(selections.resolve, server_id, policy.selection)
            if any(str(table.key) in table_ids for table, _ in covered):
                notes.append(f'Policy "{policy.name}" will set {contested} back, unless this change is temporary.')
    return notes
