"""Formats quantities and text for the sentences that pgvac shows to people."""

_MINUTE_S, _HOUR_S, _DAY_S, _YEAR_S = 60, 3600, 86_400, 365 * 86_400
# Each unit is used from the given duration on, so that rounding to a whole number loses little.
_UNITS = (
    (2 * _YEAR_S, _YEAR_S, "years"),
    (3 * _DAY_S, _DAY_S, "days"),
    (2 * _HOUR_S, _HOUR_S, "h"),
    (2 * _MINUTE_S, _MINUTE_S, "min"),
)


def duration(seconds: float) -> str:
    """Returns a duration in one unit, such as "90 s" or "5 min". It is never under "1 s"."""
    for min_s, unit_s, unit in _UNITS:
        if seconds >= min_s:
            return f"{seconds / unit_s:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def time_left(seconds: float) -> str:
    """Returns the time until a deadline, such as "2 h 39 min". Unlike `duration`, it never rounds up."""
    if seconds < 1:
        return "under 1 s"
    if 2 * _HOUR_S <= seconds < 3 * _DAY_S and (minutes := seconds % _HOUR_S // _MINUTE_S):
        return f"{seconds // _HOUR_S:.0f} h {minutes:.0f} min"
    unit_s = next((unit_s for min_s, unit_s, _ in _UNITS if seconds >= min_s), 1)
    return duration(seconds // unit_s * unit_s)


def size(size_bytes: float) -> str:
    """Returns a size in PostgreSQL's binary units, such as "64 kB" or "1.5 GB"."""
    for power, unit in ((4, "TB"), (3, "GB"), (2, "MB")):
        if (scaled := size_bytes / 1024**power) >= 1:
            return f"{scaled:.1f} {unit}" if scaled < 10 else f"{scaled:,.0f} {unit}"
    return f"{size_bytes / 1024:.0f} kB"


def plural(number: int, singular: str, irregular_plural: str | None = None) -> str:
    """Returns the number with its noun, such as "1 table" or "1,200 tables"."""
    noun = singular if number == 1 else irregular_plural or f"{singular}s"
    return f"{number:,} {noun}"


def capitalized(text: str) -> str:
    """Unlike str.capitalize(), this leaves the rest alone, since it may hold names."""
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Text from outside may hold lone surrogates and NULs, which neither UTF-8 nor PostgreSQL accepts."""
    return text.encode(errors="replace").decode().replace("\x00", "?")
