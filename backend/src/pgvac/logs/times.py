"""Finds when an entry was written. A zone's abbreviation means nothing without the server's log_timezone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pgvac.domain.problems import Invalid

# In a prefix, a colon and a pid or an address may follow a zone such as -03.
_ZONE = r"[+-]\d\d(?:\d\d|:(?:00|30|45)(?![\d.]))?|[A-Za-z]{1,6}"
_TIMESTAMP = re.compile(rf"(\d{{4}}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{{1,9}})?) ?({_ZONE})?", re.ASCII)
_EPOCH = re.compile(r"(?<![\d.])\d{10}\.\d{3}(?!\d)", re.ASCII)
_YEARS = range(1990, 2200)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f'"{name}" is not a time zone.', "Give one such as Europe/Berlin or UTC.") from None


def _with_zone(local: datetime, name: str, zone: tzinfo | None) -> datetime | None:
    if name in ("UTC", "GMT", "Z"):
        return local.replace(tzinfo=UTC)
    if name.startswith(("+", "-")):
        digits = name[1:].replace(":", "")
        offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
        return local.replace(tzinfo=timezone(offset if name[0] == "+" else -offset))
    # When the clocks go back, only the abbreviation tells the two hours apart.
    candidates = [local.replace(tzinfo=zone, fold=fold) for fold in (0, 1)] if zone else []
    return next((at for at in candidates if name and name.startswith(at.tzname() or "?")), None)


def _parse_match(match: re.Match[str], zone: tzinfo | None) -> tuple[datetime, float] | None:
    try:
        at = _with_zone(datetime.fromisoformat(match[1]), match[3] or "", zone)
    except ValueError:
        return None
    return (at.astimezone(UTC), 0.001 if match[2] else 1.0) if at and at.year in _YEARS else None


def parse_time(text: str, zone: tzinfo | None) -> tuple[datetime, float] | None:
    """Returns the time and its resolution in seconds. PostgreSQL's own time beats one that something else has added.

    The first line of `text` is log_line_prefix, in which PostgreSQL writes no T between the date and the time.
    """
    for part in text.split("\n"):
        times = [("T" not in match[1], *at) for match in _TIMESTAMP.finditer(part) if (at := _parse_match(match, zone))]
        times += [(True, datetime.fromtimestamp(float(seconds), UTC), 0.001) for seconds in _EPOCH.findall(part)]
        if times:
            # The prefix may also hold the session's start, which is earlier.
            return max(times)[1:]
    return None


def names_a_zone(text: str) -> bool:
    return any(match[3] for match in _TIMESTAMP.finditer(text))
