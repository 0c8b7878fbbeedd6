"""Reads option text as the server does.

Reloptions are stored as typed, and parsed with C's strtol and strtod each time they are used,
so `010` is 8, `1e3` is 1000 and `fal` is false. Each function gives None where the server refuses.
"""

import math
import re
import sys

_SPACE = " \t\n\r\v\f"
_LONG = re.compile(r"[+-]?(?:(?P<hex>0[xX][0-9a-fA-F]+)|(?P<octal>0[0-7]*)|[1-9][0-9]*)")
_DECIMAL = re.compile(r"[+-]?(?P<digits>[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_HEX = re.compile(r"[+-]?0[xX](?P<digits>[0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)(?:[pP][+-]?[0-9]+)?")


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
    bare = text.strip(_SPACE)
    try:
        if match := _DECIMAL.fullmatch(bare):
            value = float(bare)
        elif match := _HEX.fullmatch(bare):
            value = float.fromhex(bare)
        else:
            return None
    except OverflowError:
        return None
    underflow = abs(value) < sys.float_info.min and match["digits"].strip("0.") != ""
    return None if underflow or math.isinf(value) else value


def parse_int(text: str) -> int | None:
    bare = text.strip(_SPACE)
    match = _LONG.match(bare)
    # Where strtol finds no digit it points back at the very start, spaces and sign included.
    rest = bare[match.end() :] if match else text
    if match and not rest:
        return int(bare, 16 if match["hex"] else 8 if match["octal"] else 10)
    if rest[:1] in (".", "e", "E") and (real := parse_real(text)) is not None:
        return round(real)
    return None
