"""Diagnoses a server again whenever there is news of it, at a pace that the cost allows."""

import asyncio
import math
import time

from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.diagnosis.diagnosis import Survey, diagnosis_of, survey
from pgvac.store.db.leases import Lease
from pgvac.store.diagnosis import diagnoses
from pgvac.store.horizon import activity
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_REST_PER_COST = 20
_LEAST_REST_S = 0.25
_LONGEST_REST_S = 15.0
_SURVEY_LASTS_S = 60.0
_SURVEY_TURN_S, _DIAGNOSIS_TURN_S = 1.2, 0.2


async def diagnose_server(console: Console, lease: Lease) -> None:
    store, server_id = console.store, lease.server_id
    surveyed: Survey | None = None
    surveyed_at, survey_rest_s, swept, whole = -math.inf, 0.0, False, False
    with console.hub.listen("vitals", "tables", "changes", server_id=server_id) as listener:
        while True:
            swept |= any(news.topic == "tables" for news in await listener.wait(_SURVEY_LASTS_S))
            found, watch = (
                (await store.read(servers.get, server_id)).capabilities,
                await store.read(activity.find, server_id),
            )
            tried = (
                [True]
                if whole
                else [bool(d.reading or d.error) for d in await store.read(databases.of_server, server_id)]
            )
            if not (found and watch and any(tried)):
                continue
            if all(tried) and not whole:
                surveyed, whole = None, True  # The first survey of all databases does not wait for its turn.
            async with console.diagnosing:
                began, least_s = time.monotonic(), console.owned.in_turn(_SURVEY_TURN_S)
                if surveyed is None or began - surveyed_at >= max(survey_rest_s if swept else _SURVEY_LASTS_S, least_s):
                    surveyed, swept = await survey(store, server_id, found, watch), False
                    surveyed_at = time.monotonic()
                    survey_rest_s = min(_REST_PER_COST * (surveyed_at - began), _LONGEST_REST_S)
                diagnosis = await diagnosis_of(store, server_id, found, watch, surveyed)
            await store.write(diagnoses.save, lease, diagnosis, now())
            console.hub.announce("servers", server_id)
            await asyncio.sleep(max(_LEAST_REST_S, console.owned.in_turn(_DIAGNOSIS_TURN_S)))
