"""Decodes what a server sends. Names and query text need not be valid in any encoding.

`text` and `name` values are in the encoding of the connection's database. Shared text is not: the names of
databases, roles and subscriptions are in the encoding of whichever database their creator was connected to. A query
marks such a column by casting it to `varchar`, which no catalog uses. Strings inside JSON count as shared text too.
"""

import json
from functools import cache
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import Loader


def decode_shared(raw: bytes, codec: str) -> str:
    """Tries UTF-8, which other encodings' bytes rarely pass for, and then the connection's own encoding."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(codec, "replace")


@cache  # psycopg never frees a loader class.
def loaders_for(codec: str) -> dict[str, type[Loader]]:
    """Returns a loader for each SQL type that holds text."""

    class LocalTextLoader(Loader):
        def load(self, data: Buffer) -> str:
            return bytes(data).decode(codec, "replace")

    class SharedTextLoader(Loader):
        def load(self, data: Buffer) -> str:
            return decode_shared(bytes(data), codec)

    class JsonLoader(Loader):
        def load(self, data: Buffer) -> Any:
            try:
                return json.loads(bytes(data).decode())
            except UnicodeDecodeError:
                # Each string may have its own encoding. In every server encoding, this byte is only ever a quote.
                return json.loads('"'.join(decode_shared(part, codec) for part in bytes(data).split(b'"')))

    return {
        **dict.fromkeys(("text", "name", '"char"'), LocalTextLoader),
        "varchar": SharedTextLoader,
        **dict.fromkeys(("json", "jsonb"), JsonLoader),
    }
