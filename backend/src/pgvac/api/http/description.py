"""Builds the OpenAPI document, with the docstring of each dataclass field as its description."""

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


def _field_docstrings() -> dict[type, dict[str, str]]:
    """Reads them from the source. Pydantic could, but would need a setting in each class, and time at every start."""
    by_class: dict[type, dict[str, str]] = {}
    for module in [module for name, module in list(sys.modules.items()) if name.startswith("pgvac.")]:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.ClassDef) and is_dataclass(cls := vars(module).get(node.name)):
                assert isinstance(cls, type)
                by_class[cls] = {}
                for pair in pairwise(node.body):
                    match pair:
                        case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                            by_class[cls][name] = inspect.cleandoc(text)
    return by_class


def _add_field_descriptions(schemas: dict[str, Any]) -> None:
    docstrings = _field_docstrings()
    for cls in docstrings:
        schema = schemas.get(f"{cls.__module__}.{cls.__name__}".replace(".", "__")) or schemas.get(cls.__name__, {})
        properties = schema.get("properties", {})
        if properties.keys() <= {field.name for field in fields(cls)}:
            for base in cls.__mro__:
                for name in docstrings.get(base, {}).keys() & properties.keys():
                    properties[name].setdefault("description", docstrings[base][name])


class DocumentedApp(FastAPI):
    @cached_property
    def _document_future(self) -> asyncio.Future[object]:
        return asyncio.get_running_loop().run_in_executor(None, self.openapi)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Builds the document in a thread. That takes most of a second, and FastAPI would block the event loop."""
        if scope.get("path", "").endswith("/openapi.json"):
            await asyncio.shield(self._document_future)
        await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        """Marks every field of a response as required. A request's schema is one that forbids unknown fields."""
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        for schema in document["components"]["schemas"].values():
            if "properties" in schema and schema.get("additionalProperties") is not False:
                schema["required"] = list(schema["properties"])
        _add_field_descriptions(document["components"]["schemas"])
        return document
