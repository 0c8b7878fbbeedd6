"""Reads a log in the test's own process."""

from zoneinfo import ZoneInfo

from pgvac.domain.runs.unsampled_runs import log_key
from pgvac.logs.reader import LogOptions, LogReader

BERLIN = ZoneInfo("Europe/Berlin")


def read(data, piece=1 << 20, zone=BERLIN, encoding="UTF8"):
    reader = LogReader(LogOptions(zone, encoding))
    pieces = (data[at : at + piece] for at in range(0, len(data), piece))
    return [found.run for batch in reader.batches(pieces) for found in batch], reader.report


def keys(data, **options):
    runs, report = read(data, **options)
    assert report.troubles == []
    return [log_key("server", run) for run in runs]
