"""Drops the invalid index that a failed REINDEX CONCURRENTLY leaves, however long that has to wait."""

from dataclasses import replace
from functools import partial

from pgvac.domain.jobs.jobs import Step
from pgvac.domain.problems import NotFound, Problem
from pgvac.domain.servers.servers import Server, reached, state_of, why_read_only
from pgvac.domain.tables.tables import TableKey
from pgvac.loops.supervision import Backoff, log
from pgvac.monitored import commands, statements
from pgvac.monitored.probes.jobs.reindexing import is_locked, left_behind, read_indexes
from pgvac.monitored.probes.tables.target import read_target
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.changes import changes
from pgvac.store.jobs import steps
from pgvac.store.servers import servers

_BUSY_S, _IDLE_S = 1.0, 30.0
_GONE = "The server's answer was lost, but the index is gone."


async def _tidy(console: Console, server: Server, job_id: str, step: Step) -> bool:
    key, attempt = TableKey.parse(step.table.id), step.attempt
    assert attempt
    async with commands.connect_to_vacuum(console.action_dsn(server), step.database) as session:
        await commands.end_backend(session, attempt.pid, attempt.backend_started_at)
        try:
            target = await read_target(session, step.table, reached(server), renamed_too=True)
        except NotFound:
            return True
        for index in left_behind(await read_indexes(session, key), step.index, attempt):
            # The lock may also be another REINDEX's, whose copy is invalid until it is done.
            if await is_locked(session, key):
                return False
            script = statements.drop_index((target.raw_name[0], index.raw_name))
            about = {"table": target.ref, "database": step.database, "sql": statements.readable(script, session.codec)}
            row = audit.entry(
                server.id, "job", f"(job {job_id})", f"Drop the invalid index {index.name}", job_id=job_id, **about
            )
            await audit.audited(console, row, partial(commands.run_script, session, script))
    return True


async def tidy_up(console: Console, server_id: str) -> None:
    backoff = Backoff()
    with console.hub.listen("changes", server_id=server_id) as listener:
        while True:
            found = await console.store.read(steps.untidy, server_id)
            backoff.keep_only({(job_id, step.position) for job_id, step in found})
            for job_id, step in found:
                server = await console.store.read(servers.get, server_id)
                if (
                    why_read_only(server)
                    or state_of(server.status, now()) != "up"
                    or not backoff.ready((job_id, step.position))
                ):
                    continue
                backoff.failed((job_id, step.position))
                try:
                    if await _tidy(console, server, job_id, step):
                        await console.store.write(changes.settle_tidying, job_id, step.table.id, _GONE)
                        await console.store.write(steps.save, job_id, [replace(step, untidy=False)])
                        console.hub.announce("jobs", server_id)
                except Problem as problem:
                    log.warning("job %s: its invalid index will be dropped later: %s", job_id, problem)
            await listener.wait(_BUSY_S if found else _IDLE_S)
