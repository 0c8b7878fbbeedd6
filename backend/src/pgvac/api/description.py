"""The OpenAPI document."""

from typing import Any

from fastapi import FastAPI


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """A response has every field, also those with a default. Only a request's body forbids unknown ones."""
        document = super().openapi()
        for schema in document["components"]["schemas"].values():
            if "properties" in schema and schema.get("additionalProperties") is not False:
                schema["required"] = list(schema["properties"])
        return document
