"""Looks through a whole cluster for what other binaries would break. It changes nothing."""

from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from pgvac.domain.problems import Invalid
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.outcome import SwapCheck
from pgvac.domain.swaps.swap import check_swap
from pgvac.domain.words import printable
from pgvac.monitored.connection import connect
from pgvac.monitored.login import Login
from pgvac.monitored.probes.servers import privileges
from pgvac.monitored.probes.swaps import needs
from pgvac.monitored.same_server import require_same_server
from pgvac.services.clock import now
from pgvac.services.servers.each_database import read_each_database

MAX_DESCRIPTION_BYTES = 800_000


def parse_description(text: str) -> Binaries:
    try:
        return TypeAdapter(Binaries).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise Invalid(
            f"That is not a description of binaries ({printable(cause[:200])}).",
            "Give all that pgvac-describe-binaries printed and nothing else, in UTF-8.",
        ) from None


async def check(login: Login, new: Binaries, expected_start: datetime | None = None) -> SwapCheck:
    async with connect(login, purpose="change") as session:
        cluster, started_at = await needs.read_cluster(session)
        require_same_server(started_at, expected_start or started_at)
        barred = await privileges.read_all_databases(session)
    databases = await read_each_database(login, barred, lambda session, _: needs.read_database(session, started_at))
    return check_swap(cluster, databases, new, now())
