"""`pgvac admin-link`: the way in when there is no admin, or their password is lost."""

import asyncio
import contextlib

import typer

from pgvac.app import open_existing_store
from pgvac.cli.flags import DataDir, Host, Port, StoreUrl, settings_from
from pgvac.cli.hosting import base_url
from pgvac.services.access.access import new_setup_secret


def admin_link(host: Host = None, port: Port = None, data_dir: DataDir = None, store: StoreUrl = None) -> None:
    """Print a one-time link that creates an admin, or makes an existing user an admin with a new password."""
    settings = settings_from(host=host, port=port, data_dir=data_dir, store=store)
    with contextlib.closing(open_existing_store(settings)) as opened:
        secret = asyncio.run(new_setup_secret(opened))
    url = str(settings.public_url or base_url(settings.host, settings.port)).rstrip("/")
    typer.echo(f"{url}/setup#{secret}")
