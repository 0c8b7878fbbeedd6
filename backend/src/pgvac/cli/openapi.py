"""`pgvac openapi`: the description from which the frontend's types are generated."""

import json

import typer

from pgvac.app import create_app
from pgvac.cli.flags import settings_from


def openapi() -> None:
    """Print the API's OpenAPI document."""
    typer.echo(json.dumps(create_app(settings_from(), None).openapi(), indent=2))
