"""Reads the text of a setting or a reloption as PostgreSQL does.

PostgreSQL parses numbers with C's strtol and strtod, and accepts any unique prefix of a boolean. So `010` is 8,
`1e3` is 1000 and `fal` is false. Each function returns None for text that PostgreSQL refuses.
"""

import math
import re
import sys

_C_WHITESPACE = " \t\n\r\v\f"
_C_INTEGER = re.compile(r"[+-]?(?:(?P<hex>0[xX][0-9a-fA-F]+)|(?P<octal>0[0-7]*)|[1-9][0-9]*)")
_DECIMAL_REAL = re.compile(r"[+-]?(?P<digits>[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_HEX_REAL = re.compile(r"[+-]?0[xX](?P<digits>[0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)(?:[pP][+-]?[0-9]+)?")


def parse_bool(text: str) -> bool | None:
    word = text.lower()
    if not word or not text.isascii():
        return None
    if word in ("1", "on") or "true".startswith(word) or "yes".startswith(word):
        return True
    if word in ("0", "of", "off") or "false".startswith(word) or "no".startswith(word):
        return False
    return None


def parse_real(text: str) -> float | None:
    stripped = text.strip(_C_WHITESPACE)
    try:
        if match := _DECIMAL_REAL.fullmatch(stripped):
            value = float(stripped)
        elif match := _HEX_REAL.fullmatch(stripped):
            value = float.fromhex(stripped)
        else:
            return None
    except OverflowError:
        return None
    underflow = abs(value) < sys.float_info.min and match["digits"].strip("0.") != ""
    return None if underflow or math.isinf(value) else value


def parse_int(text: str) -> int | None:
    stripped = text.strip(_C_WHITESPACE)
    match = _C_INTEGER.match(stripped)
    # When strtol finds no digit, it leaves all of the text unread, including the spaces and the sign.
    unread = stripped[match.end() :] if match else text
    if match and not unread:
        return int(stripped, 8 if match["octal"] else 0)
    if unread[:1] in (".", "e", "E") and (real := parse_real(text)) is not None:
        return round(real)
    return None
