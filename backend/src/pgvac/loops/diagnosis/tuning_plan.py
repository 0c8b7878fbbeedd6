"""Makes a server's tuning plan again after a sweep or a change, and measures what the last applied plan has done.

It is a loop of its own, so that a diagnosis only has to read the stored plan.
"""

import asyncio

from pgvac.domain.diagnosis.tuning_plan.plan import TuningPlan
from pgvac.loops.pacing import fleet_period
from pgvac.services.console import Console
from pgvac.services.diagnosis import tuning_plan
from pgvac.store.db.leases import Lease
from pgvac.store.diagnosis import diagnoses, tuning_plans
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_MIN_PAUSE_S, _MAX_PAUSE_S = 1.0, 600.0
# A plan costs more the more tables it weighs and the longer their history is, so the pause grows with both.
_PAUSE_PER_TABLE_S, _PAUSE_PER_TABLE_HOUR_S = 0.1, 0.1
_PAUSE_PER_IDLE_TABLE_S, _PAUSE_PER_SERVER_S = 0.002, 3.0
# A change cuts the pause to this fraction, so that the finding which it fixes soon ends.
_AFTER_A_CHANGE = 0.1


def _pause_s(console: Console, plan: TuningPlan, all_tables: int) -> float:
    per_table_s = _PAUSE_PER_TABLE_S + _PAUSE_PER_TABLE_HOUR_S * plan.measured_seconds / 3600
    pause_s = min(_MIN_PAUSE_S + plan.table_count * per_table_s + all_tables * _PAUSE_PER_IDLE_TABLE_S, _MAX_PAUSE_S)
    return fleet_period(console, per_server_s=_PAUSE_PER_SERVER_S, min_s=pause_s)


async def _plan_and_measure(console: Console, lease: Lease) -> float:
    """Returns the seconds to pause for."""
    store = console.store
    server, diagnosis = (
        await store.read(servers.get, lease.server_id),
        await store.read(diagnoses.find, lease.server_id),
    )
    swept = [database for database in await store.read(databases.of_server, server.id) if database.reading]
    if not (server.capabilities and diagnosis and swept):
        return 0
    plan = (await tuning_plan.draft(store, server, diagnosis.symptoms)).plan
    await store.write(tuning_plans.save, lease, plan)
    console.hub.announce("tuning_plan", server.id)
    for application in (await store.read(tuning_plans.applied, server.id, 1))[0]:
        if outcome := await tuning_plan.measure_outcome(store, server, application):
            await store.write(tuning_plans.set_outcome, lease, application.id, outcome)
    return _pause_s(console, plan, sum(database.table_count for database in swept))


async def plan_tuning(console: Console, lease: Lease) -> None:
    hub, server_id = console.hub, lease.server_id
    with (
        hub.listen("tables", "symptoms", server_id=server_id) as news,
        hub.listen("changes", server_id=server_id) as changes,
    ):
        while True:
            async with console.planning:
                pause_s = await _plan_and_measure(console, lease)
            await asyncio.sleep(pause_s * _AFTER_A_CHANGE)
            await changes.wait(pause_s * (1 - _AFTER_A_CHANGE))
            await news.wait(_MAX_PAUSE_S)
