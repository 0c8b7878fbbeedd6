"""The OpenAPI document."""

import ast
import asyncio
import inspect
import sys
from dataclasses import fields, is_dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send


def _comments() -> dict[type, dict[str, str]]:
    """The text under each field of our dataclasses. Pydantic would need a setting in each, and time at every start."""
    found: dict[type, dict[str, str]] = {}
    for module in [module for name, module in list(sys.modules.items()) if name.startswith("pgvac.")]:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.ClassDef) and is_dataclass(kind := vars(module).get(node.name)):
                assert isinstance(kind, type)
                found[kind] = {}
                for pair in pairwise(node.body):
                    match pair:
                        case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                            found[kind][name] = inspect.cleandoc(text)
    return found


def _describe(schemas: dict[str, Any]) -> None:
    comments = _comments()
    for kind in comments:
        schema = schemas.get(f"{kind.__module__}.{kind.__name__}".replace(".", "__")) or schemas.get(kind.__name__, {})
        properties = schema.get("properties", {})
        if properties.keys() <= {field.name for field in fields(kind)}:
            for base in kind.__mro__:
                for name in comments.get(base, {}).keys() & properties.keys():
                    properties[name].setdefault("description", comments[base][name])


class DescribedApp(FastAPI):
    @cached_property
    def _describing(self) -> asyncio.Future[object]:
        return asyncio.get_running_loop().run_in_executor(None, self.openapi)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Making the document takes most of a second, for which FastAPI would stop the event loop."""
        if scope.get("path", "").endswith("/openapi.json"):
            await asyncio.shield(self._describing)
        await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        """A response has every field, also those with a default. Only a request's body forbids unknown ones."""
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        for schema in document["components"]["schemas"].values():
            if "properties" in schema and schema.get("additionalProperties") is not False:
                schema["required"] = list(schema["properties"])
        _describe(document["components"]["schemas"])
        return document
