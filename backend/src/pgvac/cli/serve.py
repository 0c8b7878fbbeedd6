"""pgvac serve"""

from typing import Annotated

import typer

from pgvac.app import create_app, running_console
from pgvac.cli import hosting
from pgvac.cli.flags import DataDir, Host, Port, StoreUrl, settings_from
from pgvac.cli.log_format import log_as_json
from pgvac.services.access import new_setup_secret
from pgvac.settings import Settings
from pgvac.store import users


async def _serve(settings: Settings) -> None:
    with hosting.listen(settings) as listener:
        url = hosting.base_url(settings.host, listener.getsockname()[1])
        async with running_console(settings, url) as console:
            greeting = f"pgvac is at {url}"
            if not await console.store.read(users.any_exist):
                secret = await new_setup_secret(console.store)
                greeting += f"\nCreate the first admin with this one-time link: {url}/setup#{secret}"
            typer.echo(greeting)
            await hosting.host(create_app(settings, console), console.hub, listener)


def serve(
    dsn: Annotated[
        list[str] | None, typer.Argument(help="A libpq connection string for each server to watch.", show_default=False)
    ] = None,
    host: Host = None,
    port: Port = None,
    data_dir: DataDir = None,
    store: StoreUrl = None,
    allow_actions: Annotated[
        bool | None, typer.Option("--allow-actions", help="Let operators change and vacuum these servers.")
    ] = None,
    action_dsn: Annotated[
        list[str] | None, typer.Option(help="A stronger role for actions; once for each DSN.")
    ] = None,
    name: Annotated[list[str] | None, typer.Option(help="What to call the server; once for each DSN.")] = None,
    log_dir: Annotated[
        list[str] | None, typer.Option(help="The server's log folder, to follow; once for each DSN, - for none.")
    ] = None,
    allowed_host: Annotated[list[str] | None, typer.Option(help="A host name that browsers use for pgvac.")] = None,
    sweep_seconds: Annotated[
        float | None, typer.Option(help="Shortest time between readings of a database's tables.", show_default="10")
    ] = None,
    max_jobs: Annotated[int | None, typer.Option(help="Jobs that run at once on a server.", show_default="3")] = None,
    retention_days: Annotated[
        int | None, typer.Option(help="How long runs and the tables' history are kept.", show_default="90")
    ] = None,
    alert_seconds: Annotated[
        float | None, typer.Option(help="How long a trouble must last, or be gone, for an alert.", show_default="30")
    ] = None,
    public_url: Annotated[str | None, typer.Option(help="Where browsers find pgvac, for links in alerts.")] = None,
    log_json: Annotated[bool | None, typer.Option("--log-json", help="Write pgvac's own log as JSON lines.")] = None,
) -> None:
    """Run the console, watching every database of each server. Every flag has a PGVAC_* variable."""
    settings = settings_from(
        dsn=dsn or None,
        host=host,
        port=port,
        data_dir=data_dir,
        store=store,
        allow_actions=allow_actions,
        action_dsn=action_dsn or None,
        name=name or None,
        log_dir=log_dir or None,
        allowed_host=allowed_host or None,
        sweep_seconds=sweep_seconds,
        max_jobs=max_jobs,
        retention_days=retention_days,
        alert_seconds=alert_seconds,
        public_url=public_url,
        log_json=log_json,
    )
    if settings.log_json:
        log_as_json()
    hosting.run_until_signalled(_serve(settings))
