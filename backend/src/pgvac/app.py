"""Wires the store, the loops and the routers into one application."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI

from pgvac.api import (
    alert_routes,
    alerts,
    audit,
    batches,
    changes,
    clearances,
    emergency,
    exports,
    findings,
    history,
    horizon,
    jobs,
    logs,
    metrics,
    parallel,
    patches,
    policies,
    problems,
    reloptions,
    runs,
    server_settings,
    servers,
    session,
    simulations,
    site,
    space,
    stream,
    tables,
    throttle,
    timeline,
    tokens,
    users,
    windows,
)
from pgvac.api.description import DescribedApp
from pgvac.api.feeds import Feeds
from pgvac.api.guard import Guard
from pgvac.api.refusals import Refusals
from pgvac.domain.problems import Invalid
from pgvac.integrations.secrets import Vault, key_from_file
from pgvac.loops.courier import deliver_alerts
from pgvac.loops.follower import Follower
from pgvac.loops.owner import own_servers
from pgvac.loops.relay import relay
from pgvac.loops.retention import expire_old
from pgvac.loops.supervision import stop, supervised
from pgvac.services.console import Console
from pgvac.services.servers import adopt_command_line
from pgvac.settings import Settings
from pgvac.store import leases
from pgvac.store.engine import Store


def open_store(settings: Settings) -> Store:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"Cannot create {settings.data_dir}: {error.strerror}.", "Choose another --data-dir.") from None
    return Store(settings.store_url)


def open_vault(settings: Settings) -> Vault:
    return Vault(settings.secret_key or [key_from_file(settings.data_dir / "secret.key")])


def _log_folders(settings: Settings) -> list[Path | None]:
    given = settings.log_dir or ["-"] * len(settings.dsn)
    if len(given) != len(settings.dsn):
        raise Invalid(
            f"--log-dir is given {len(given)} times, for {len(settings.dsn)} servers.", "Give it once for each."
        )
    return [None if folder == "-" else Path(folder).absolute() for folder in given]


@contextlib.asynccontextmanager
async def running_console(settings: Settings, own_url: str | None = None) -> AsyncIterator[Console]:
    public_url = str(settings.public_url) if settings.public_url else own_url
    with contextlib.closing(open_store(settings)) as store:
        store.claim_file()
        if store.file:
            await store.write(leases.release, None)  # Whoever held them has let go of the file.
        console = Console(store, open_vault(settings), settings.max_jobs, public_url)
        folders = _log_folders(settings)
        named = await adopt_command_line(
            console, settings.dsn, settings.action_dsn, settings.name, settings.allow_actions
        )
        loops = [
            asyncio.create_task(
                supervised("leases", lambda: own_servers(console, settings.sweep_seconds, settings.alert_seconds))
            ),
            asyncio.create_task(supervised("alerts", lambda: deliver_alerts(console))),
            asyncio.create_task(supervised("retention", lambda: expire_old(store, settings.retention_days))),
        ]
        for server, folder in zip(named, folders, strict=True):
            if folder:
                loops.append(asyncio.create_task(supervised(str(folder), Follower(console, server.id, folder).run)))
        relaying = [] if store.file else [asyncio.create_task(supervised("relay", lambda: relay(console)))]
        try:
            yield console
        finally:
            await stop(loops)
            await stop(relaying)  # Last, so that the others hear of the leases that this one has let go.


def create_app(settings: Settings, console: Console | None, demo: APIRouter | None = None) -> FastAPI:
    """With no console, the application can only describe itself."""
    app = DescribedApp(
        title="pgvac",
        version=version("pgvac"),
        summary="Watch and control vacuum on PostgreSQL servers.",
        docs_url=None,
        redoc_url=None,
        responses=problems.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.console = console
    app.state.admin_token = settings.admin_token and settings.admin_token.get_secret_value()
    app.state.feeds = Feeds()
    app.state.demo = demo is not None
    public_host = [settings.public_url.host or ""] if settings.public_url else []
    app.add_middleware(Guard, hosts=[settings.host, *settings.allowed_host, *public_host])
    problems.install(app, Refusals().record)
    of_servers = (
        servers,
        exports,
        runs,
        timeline,
        logs,
        throttle,
        tables,
        history,
        findings,
        horizon,
        space,
        simulations,
        parallel,
        reloptions,
        server_settings,
    )
    of_control = patches, audit, changes, batches, policies, clearances, jobs, windows, emergency
    for resource in (*of_servers, *of_control, alerts, alert_routes, stream, session, users, tokens):
        app.include_router(resource.router, prefix="/api/v1")
    if demo:
        app.include_router(demo, prefix="/api/v1")
    app.include_router(metrics.router)
    site.install(app)
    return app
