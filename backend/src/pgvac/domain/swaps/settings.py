"""Whether the new binaries accept the settings that the server will read when it restarts."""

import csv
import re
from collections.abc import Iterator

from pgvac.domain.problems import Reason
from pgvac.domain.swaps.binaries import AvailableSetting, Binaries
from pgvac.domain.swaps.libraries import check_file, check_library
from pgvac.domain.swaps.locales import GENERATE_LOCALE, libc_name
from pgvac.domain.swaps.needs import ClusterNeeds, SettingUse
from pgvac.domain.swaps.outcome import Obstacle

_LIBRARY_LISTS = (
    *("shared_preload_libraries", "session_preload_libraries", "local_preload_libraries"),
    *("oauth_validator_libraries", "archive_library"),
)
_LOCALES = ("lc_messages", "lc_monetary", "lc_numeric", "lc_time")
_POSIX_TIME_ZONE = re.compile(r"[^/]*\d.*")
_BOOLEAN = re.compile(r"t|tr|tru|true|f|fa|fal|fals|false|y|ye|yes|n|no|on|of|off|0|1")
_NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *(us|ms|s|min|h|d|b|kb|mb|gb|tb)?")


def _accepted_instead(use: SettingUse, available: AvailableSetting) -> str | None:
    """The running server has judged the value of a setting that it knows, except that a build can lack a choice."""
    value = use.value.lower()
    if available.choices and (use.is_choice or not use.is_known):
        return None if value in map(str.lower, available.choices) else ", ".join(available.choices)
    if use.is_known:
        return None
    if available.type == "bool":
        return None if _BOOLEAN.fullmatch(value) else "on or off"
    if available.minimum is None or available.maximum is None:
        return None
    number = _NUMBER.fullmatch(value.strip())
    if number and (available.unit if number[2] else available.minimum <= float(number[1]) <= available.maximum):
        return None
    return f"a number from {available.minimum:,.0f} to {available.maximum:,.0f}"


def _check_value(use: SettingUse, cluster: ClusterNeeds, new: Binaries) -> Iterator[Obstacle | Reason]:
    setting = f"{use.name} = '{use.value}' {use.place}"
    if use.name in _LIBRARY_LISTS:
        for path in filter(None, map(str.strip, next(csv.reader(use.value.splitlines(), skipinitialspace=True), []))):
            in_plugins = use.name == "local_preload_libraries" and "/" not in path
            yield from check_library(cluster, new, f"plugins/{path}" if in_plugins else path, f"{use.name} {use.place}")
    elif use.name in _LOCALES:
        if use.value and not libc_name(use.value, new):
            yield Obstacle("locale", f"The new system lacks the locale of {setting}.", GENERATE_LOCALE)
    elif use.name in ("timezone", "log_timezone"):
        if not _POSIX_TIME_ZONE.fullmatch(use.value) and use.value.lower() not in map(str.lower, new.time_zones):
            hint = "Install it there, or use its present name. Debian has names such as US/Eastern in tzdata-legacy."
            yield Obstacle("setting", f"The new system lacks the time zone of {setting}.", hint)
    elif use.name == "timezone_abbreviations":
        yield from check_file(cluster, new, f"timezonesets/{use.value}", f"{use.name} {use.place}")
    elif (available := new.settings.get(use.name)) and (accepted := _accepted_instead(use, available)):
        yield Obstacle("setting", f"The new binaries refuse {setting}.", f"They take {accepted}.")


def check_setting(use: SettingUse, cluster: ClusterNeeds, new: Binaries) -> Iterator[Obstacle | Reason]:
    if not use.name:
        yield Obstacle(
            "setting", f"No binaries would start, because of an error {use.place}: {use.error}.", "Correct it."
        )
    elif "." not in use.name and use.name not in new.settings:
        if use.is_known or use.error:
            detail = f"The new binaries do not know {use.name}, which is set {use.place}."
            yield Obstacle("setting", detail, "Remove it. In a configuration file, it keeps the server from starting.")
    elif not use.error or not use.is_known:
        yield from _check_value(use, cluster, new)
    elif not use.needs_restart:
        detail = f"The server would not start with any binaries: it refuses {use.name} = '{use.value}' {use.place}."
        yield Obstacle("setting", detail, "Correct it.")
    elif use.is_choice or use.name in _LIBRARY_LISTS:
        yield from _check_value(use, cluster, new)
    else:
        yield Reason(
            f"{use.name} = '{use.value}' {use.place} waits for a restart, and the server has never run with it.",
            "Restart with the present binaries first, or undo that change.",
        )
