"""Flags that several commands share. One that is not given falls back to its PGVAC_* variable."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from pgvac.domain.problems import Invalid
from pgvac.settings import Settings

Host = Annotated[str | None, typer.Option(help="Address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="Port to listen on; 0 picks a free one.", show_default="8432")]
DataDir = Annotated[
    Path | None,
    typer.Option(help="Folder for the SQLite store and the secret key.", show_default="~/.local/share/pgvac"),
]
StoreUrl = Annotated[str | None, typer.Option(help="A postgresql:// URL to use as the store.", show_default="SQLite")]


def settings_from(**flags: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise Invalid(
            f"{name}: {fault['msg']}.", f"Check --{name.replace('_', '-')} and PGVAC_{name.upper()}."
        ) from None
