"""Decodes what a server sends. Names and query text need not be valid in any encoding."""

import codecs
from functools import cache

from psycopg.abc import Buffer
from psycopg.adapt import Loader

_CODECS = {
    **{f"LATIN{n}": f"iso8859-{iso}" for n, iso in enumerate((1, 2, 3, 4, 9, 10, 13, 14, 15, 16), start=1)},
    "KOI8R": "koi8-r",
    "KOI8U": "koi8-u",
    "EUC_CN": "gb2312",
}


def codec_of(server_encoding: str) -> str:
    try:
        return codecs.lookup(_CODECS.get(server_encoding) or server_encoding.replace("WIN", "cp")).name
    except LookupError:
        return "utf-8"


@cache  # psycopg keeps every loader class that it has seen for good.
def loader_for(codec: str) -> type[Loader]:
    class TextLoader(Loader):
        def load(self, data: Buffer) -> str:
            return bytes(data).decode(codec, "replace")

    return TextLoader


def decode_shared(raw: bytes, codec: str) -> str:
    """Database and role names are stored in the encoding of whichever session made them."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode(codec, "replace")
