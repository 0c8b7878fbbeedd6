"""`pgvac store`: backing up, restoring and moving the store, and changing its key."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pgvac.app import open_existing_store, open_existing_vault, open_store, open_vault
from pgvac.cli.flags import DataDir, StoreUrl, settings_from
from pgvac.domain.problems import Conflict, Invalid, NotFound, Unavailable
from pgvac.domain.words import plural
from pgvac.services.clock import now
from pgvac.settings import Settings
from pgvac.store import query_text
from pgvac.store.access import users
from pgvac.store.alerts import alert_routes
from pgvac.store.copying import any_rows, copy_all, restore_all
from pgvac.store.db import leases
from pgvac.store.db.engine import Store
from pgvac.store.servers import servers

app = typer.Typer(help="Back up, restore or move the console's store, or change its key.", no_args_is_help=True)
_KEY_REMINDER = "The secret key is not in the backup: keep secret.key or PGVAC_SECRET_KEY too."


@contextlib.contextmanager
def _open_nonempty_store(settings: Settings) -> Iterator[Store]:
    """Refuses an empty store, whose copy would pass for a backup."""
    with contextlib.closing(open_existing_store(settings)) as store:
        if not asyncio.run(store.read(any_rows)):
            raise NotFound("That store is empty.", "Give the console's --data-dir or --store.")
        yield store


def _encrypt_old_query_text(store: Store, settings: Settings) -> None:
    """Encrypts what 0.1.0 stored in clear, but only with the console's own key. Otherwise its next start does this."""
    if vault := open_existing_vault(settings):
        store.seal_with(vault)
        if asyncio.run(store.read(query_text.key_fits)):
            asyncio.run(query_text.finish_upgrade(store))


@app.command()
def backup(file: Path, data_dir: DataDir = None, store: StoreUrl = None) -> None:
    """Write the store to a new SQLite file. The console may be running."""
    if file.exists():
        raise Conflict(f"{file} exists.", "Give a new name.")
    settings = settings_from(data_dir=data_dir, store=store)
    try:
        with _open_nonempty_store(settings) as source, tempfile.TemporaryDirectory(dir=file.parent) as folder:
            _encrypt_old_query_text(source, settings)
            if asyncio.run(source.read(query_text.has_clear_text)):
                raise Conflict(
                    "The store still holds query text in clear, and this command does not have the console's key.",
                    "Start the console once, or give its --data-dir or PGVAC_SECRET_KEY.",
                )
            (draft := Path(folder) / "backup.db").touch(0o600)
            with contextlib.closing(Store.of_file(draft)) as target:
                rows = target.write_from(source, copy_all)
            os.rename(draft, file)
    except OSError as error:
        raise Invalid(f"Cannot write {file}: {error.strerror}.", "Choose another place.") from None
    typer.echo(f"Wrote {plural(rows, 'row')} to {file}. {_KEY_REMINDER}")


def _open_copy(file: Path, folder: Path) -> Store:
    """Opens a copy, because opening a store may migrate it and the backup must stay unchanged."""
    try:
        return Store.of_file(Path(shutil.copyfile(file, folder / "backup.db")))
    except Unavailable as error:
        raise Invalid(f"{file} cannot be read as a backup. {error.reason.detail}", "Nothing was restored.") from None


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None, store: StoreUrl = None
) -> None:
    """Fill an empty store from a backup. Its unfinished jobs are marked interrupted, and its tokens expire."""
    settings = settings_from(data_dir=data_dir, store=store)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(_open_copy(file, Path(folder))) as source:
        if not asyncio.run(source.read(any_rows)):
            raise Invalid(f"{file} is not a backup of pgvac.", "Nothing was restored.")
        _encrypt_old_query_text(source, settings)
        names = [user.name for user in asyncio.run(source.read(users.list_all)) if not user.single_sign_on]
        with contextlib.closing(open_store(settings)) as target:
            target.claim_file()
            rows = target.write_from(source, lambda to, backed_up: restore_all(to, backed_up, now()))
    typer.echo(f"Restored {plural(rows, 'row')}.")
    typer.echo("Everyone is signed out, and every API token has expired. Renew those in use on the Settings screen.")
    if names:
        typer.echo(
            f"These users have the role and password that they had at the time of the backup: {', '.join(names)}."
        )


@app.command()
def move(
    to: Annotated[str, typer.Argument(envvar="PGVAC_NEW_STORE", help="The postgresql:// URL of an empty database.")],
    data_dir: DataDir = None,
    store: StoreUrl = None,
) -> None:
    """Copy the store into another, with the console stopped. The old one is left as it is."""
    settings = settings_from(data_dir=data_dir, store=store)
    with _open_nonempty_store(settings) as source:
        source.claim_file()
        if not source.file and asyncio.run(source.read(leases.any_console)):
            raise Conflict("A console is using the store.", "Stop it first.")
        _encrypt_old_query_text(source, settings)
        with contextlib.closing(Store(to)) as target:
            rows = target.write_from(source, copy_all)
    typer.echo(f"Copied {plural(rows, 'row')}. Start pgvac with that --store, and the same secret key.")


@app.command()
def rotate_key(data_dir: DataDir = None, store: StoreUrl = None) -> None:
    """Re-encrypt all secrets and query text with the first key in PGVAC_SECRET_KEY, so the others can be removed."""
    settings = settings_from(data_dir=data_dir, store=store)
    if len(settings.secret_key) < 2:
        raise Invalid("PGVAC_SECRET_KEY does not hold two keys.", "Give the new one, a comma, and the old one.")
    vault = open_vault(settings)

    def reencrypt(sealed: str) -> str:
        return vault.seal(vault.open(sealed))

    with _open_nonempty_store(settings) as target:
        dsns, routes = asyncio.run(
            target.write(lambda c: (servers.reseal(c, reencrypt), alert_routes.reseal(c, reencrypt)))
        )
        target.seal_with(vault)
        queries, lost = asyncio.run(query_text.reseal(target))
    typer.echo(f"Encrypted {plural(dsns, 'connection string')} and {plural(routes, 'alert route')} with the first key.")
    typer.echo(f"Encrypted the query text of {plural(queries, 'row')}.")
    if lost:
        typer.echo(f"None of the keys opens that of {plural(lost, 'other')}, which stays as it is.")
