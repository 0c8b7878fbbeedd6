"""Reads something in each database of a cluster, and says which ones it could not enter."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from pgvac.domain.problems import Conflict, Problem, Reason
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.login import Login

T = TypeVar("T")


async def read_each_database(
    login: Login, databases: Mapping[str, Reason | None], read: Callable[[Session, str], Awaitable[T]]
) -> dict[str, T | Reason]:
    """`databases` has the reason, if any, why the role cannot connect to each."""
    results: dict[str, T | Reason] = {}
    for name, why_barred in databases.items():
        try:
            if why_barred:
                raise Conflict(why_barred.detail, why_barred.hint)
            async with connect(login, database=name, purpose="change") as session:
                results[name] = await read(session, name)
        except Problem as problem:
            results[name] = Reason(f'Database "{name}" was not checked: {problem}', problem.reason.hint)
    return results
