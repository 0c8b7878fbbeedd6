"""What a restart would do to the settings that need one.

pg_settings.pending_restart gives no value, and stays true when the edit is taken out again. Only the files tell.
"""

import contextlib
from dataclasses import replace

from pgvac.domain.problems import Problem
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.settings.setting_catalog import TUNABLES
from pgvac.domain.tables.sweep import Sweep
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.settings.settings import read_files
from pgvac.services.console import Console


async def with_restart_values(console: Console, server: Server, session: Session, database: str, sweep: Sweep) -> Sweep:
    """One database's sweep reads them for all. The action role is asked only while a setting is in doubt."""
    if database != reached(server).database:
        return sweep
    settings = sweep.reading.settings
    fixed = {name: setting for name, setting in settings.items() if setting.needs_restart and name in TUNABLES}
    files = await read_files(session, fixed)
    # A value that was set and reset between two restarts keeps naming postgresql.auto.conf as its file.
    in_doubt = any(s.pending_restart or (s.altered and s.source != "configuration file") for s in fixed.values())
    if files is None and in_doubt and server.sealed_action_dsn:
        with contextlib.suppress(Problem):
            async with connect(console.action_dsn(server), database=database) as acting:
                files = await read_files(acting, fixed)
    filed = {name: replace(fixed[name], in_files=values) for name, values in (files or {}).items()}
    return replace(sweep, reading=replace(sweep.reading, settings={**settings, **filed}))
