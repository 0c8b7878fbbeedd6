"""Quantities as they stand in a sentence."""


def span(seconds: float) -> str:
    for least, size, unit in ((2 * 365 * 86_400, 365 * 86_400, "years"), (259_200, 86_400, "days"), (7200, 3600, "h")):
        if seconds >= least:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{max(seconds, 1):.0f} s"


def size(size_bytes: float) -> str:
    for power, unit in ((4, "TB"), (3, "GB"), (2, "MB")):
        if (scaled := size_bytes / 1024**power) >= 1:
            return f"{scaled:,.{int(scaled < 10)}f} {unit}"
    return f"{size_bytes / 1024:.0f} kB"


def plural(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
