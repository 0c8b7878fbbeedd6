import gzip
import re
import subprocess
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from json import loads
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgvac.domain.problems import Invalid
from pgvac.domain.runs.unsampled_runs import log_key, run_from_log
from pgvac.logs import reader
from pgvac.logs.reader import LogReader
from pgvac.logs.times import parse_time
from tests.support.console import PGVAC

PICTURE = (Path(__file__).parents[3] / "docs" / "images" / "live.png").read_bytes()
BERLIN = ZoneInfo("Europe/Berlin")


def read(data, piece=1 << 20, zone=BERLIN):
    log_reader = LogReader(zone)
    runs = [run for at in range(0, len(data), piece) for run in log_reader.feed(data[at : at + piece])]
    return [*runs, *log_reader.finish()], log_reader.report


def keys(data):
    runs, report = read(data)
    assert report.troubles == []
    return [log_key("server", run) for run in runs]


def test_every_format_and_prefix_gives_what_the_server_did(logs):
    for data in logs.files.values():
        runs, report = read(data)
        assert (report.troubles, report.lines, report.bytes) == ([], data.count(b"\n"), len(data))
        done = [run for run in runs if "é" in run.relation]
        assert [(run.relation, run.record.tuples_removed, run.record.index_passes) for run in done] == [
            (f"app.public.é, {number}", 300 + number, 1) for number in range(4)
        ]
        for run in done:
            assert (run.started_by, run.record.outcome, run.record.pages_total) == ("autovacuum", "succeeded", 4)
            assert [index.name for index in run.indexes] == [run.relation.removeprefix("app.public.") + "_id_idx"]
            assert None not in (run.record.io_ms, run.record.oldest_xmin, run.record.wal_bytes, run.elapsed_seconds)
            assert abs(datetime.now(UTC) - run.ended_at) < timedelta(minutes=45)
        cancelled, skipped, *_ = (run for run in runs if run.relation.endswith("cancelled") and run.record.reason)
        assert (cancelled.record.outcome, cancelled.record.reason) == ("cancelled", "canceling autovacuum task")
        assert (skipped.record.outcome, skipped.record.reason) == ("skipped", "lock not available")
        assert not [run for run in runs if "quoted" in run.relation]


def test_a_vacuum_has_one_key_in_all_formats(logs):
    for first, *others in zip(*(read(data)[0] for data in logs.files.values()), strict=True):
        for other in others:
            # The server reads the clock anew for %t, which may by then be in another second.
            straddles = abs(int(first.ended_at.timestamp()) - int(other.ended_at.timestamp())) == 1
            assert abs(first.ended_at - other.ended_at) < timedelta(seconds=1.5)
            assert log_key("server", first) == log_key("server", other) or straddles


@pytest.mark.parametrize(
    "header",
    [
        "Jan  5 10:00:00 db postgres[{pid}]: ",
        "2026-01-05T10:00:00.123456+01:00 db postgres[{pid}]: ",
        "<134>1 2026-01-05T10:00:00.123456+01:00 db postgres {pid} - - ",
    ],
)
def test_a_syslog_entry_is_read_despite_other_processes_lines_within_it(logs, header):
    lines = []
    for number, line in enumerate(logs.files["stderr"].decode().splitlines(), 1):
        lines.append(header.format(pid=71) + f"[9-{number}] " + re.sub("^\t", "#011", line))
        lines.append(header.format(pid=7) + "[1-1] LOG:  checkpoint starting: time")
    assert keys("\n".join(lines).encode()) == keys(logs.files["stderr"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
        lambda text: text.rstrip().encode(),
        lambda text: gzip.compress(text.encode()[:5000]) + gzip.compress(text.encode()[5000:]),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
)
def test_line_endings_encodings_and_gzip_change_nothing(logs, saved):
    for data in logs.files.values():
        assert keys(saved(data.decode())) == keys(data)


def test_the_size_of_the_pieces_does_not_matter(logs, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_BYTES", 50_000)
    for data in logs.files.values():
        times = 400_000 // len(data) + 2
        for packed in (data * times, gzip.compress(data * times)):
            for piece in (5, 4099):
                assert read(packed, piece)[0] == read(data)[0] * times


def test_what_is_not_understood_is_reported_with_its_line(logs):
    data = logs.files["stderr"]
    runs, _ = read(data)

    def troubles(changed, **options):
        return {trouble.reason: trouble for trouble in read(changed, **options)[1].troubles}

    offset = data.index(b"\ttuples: ")
    newer = data[:offset] + b"\tnovelty: 1\n" + data[offset:]
    assert [replace(run, unknown_lines=()) for run in read(newer)[0]] == runs
    assert troubles(newer)[reader.UNKNOWN_LINE].example == "novelty: 1"
    first_line = data.count(b"\n", 0, data.rindex(b"automatic ", 0, offset)) + 1
    assert troubles(data[:offset])[reader.INCOMPLETE].first_line == first_line
    assert troubles(data, zone=None).keys() == {reader.NO_ZONE}
    assert troubles(re.sub(rb"(?m)^\S.*?(?=(LOG|ERROR|CONTEXT|STATEMENT):  )", b"", data)).keys() == {reader.NO_TIME}
    assert troubles(gzip.compress(data)[:-20]).keys() >= {reader.TRUNCATED}
    assert troubles(b"LOG:  automatisches Vacuum der Tabelle x").keys() == {reader.TRANSLATED}


def test_the_zone_abbreviation_tells_a_repeated_hour_apart():
    hours = [parse_time(f"2026-10-25 02:30:00 {name}", BERLIN)[0].hour for name in ("CEST", "CET", "+05:30", "UTC")]
    assert hours == [0, 1, 21, 2]
    assert parse_time("2026-10-25 02:30:00 IST", BERLIN) is None


@pytest.mark.parametrize("rest", ["-03:45123:", "-03:10.0.0.5(4321):", "-03:00 ", "-03[7]: "])
def test_what_follows_a_zone_is_not_its_minutes(rest):
    assert parse_time(f"2026-01-05 10:00:00 {rest}", None)[0] == datetime(2026, 1, 5, 13, tzinfo=UTC)


def test_a_prefix_that_looks_like_syslog_and_a_log_in_windows_1252_are_read(logs):
    data = logs.files["stderr"]
    assert keys(re.sub(rb"(?m)^(\S+ \S+ \w+) (\[\d+\]) ", rb"\1\2: ", data)) == keys(data)
    assert keys(data.decode().encode("cp1252")) == keys(data)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"PK\x03\x04 zipped", "type zip"),
        (b"\x1f\x8b broken", "damaged"),
        (PICTURE, "not a text file"),
        (gzip.compress(PICTURE), "not a text file"),
    ],
    ids=["zip", "gzip", "picture", "packed picture"],
)
def test_other_files_are_refused(data, words):
    with pytest.raises(Invalid, match=words):
        read(data)


def test_a_log_may_begin_with_zeros(logs):
    assert keys(bytes(100_000) + b"\n" + logs.files["stderr"]) == keys(logs.files["stderr"])


def test_memory_does_not_grow_with_a_line_or_with_the_packing():
    bomb = gzip.compress(b"x" * 40_000_000, 1)
    tracemalloc.start()
    try:
        assert read(bomb)[1].bytes == 40_000_000
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_log_gives_runs_or_troubles_and_never_a_crash(logs, draws):
    data = logs.files[draws.draw(st.sampled_from(sorted(logs.files)))]
    start = draws.draw(st.sampled_from([match.start() for match in re.finditer(b"vacuum of ", data)]))
    damaged = bytearray(data[max(start - 300, 0) : start + 1200])
    odd = st.sampled_from([b'"', b"\n", b"\0", b"\\ud800", b"9" * 30, b"-", b"\xff", b"{", b",", b"1e999", b""])
    edits = st.tuples(st.integers(0, len(damaged)), st.integers(0, 12), odd | st.binary(max_size=4))
    for offset, length, new in draws.draw(st.lists(edits, max_size=5)):
        damaged[offset : offset + length] = new
    runs, report = read(b"\n" + damaged)
    assert report.vacuums == len(runs)
    for run in runs:
        assert b"\0" not in f"{run.relation} {run.record.reason}".encode()
        assert not run.ended_at or run_from_log("key", run, "", None).seconds >= 0


@pytest.mark.long
def test_the_command_prints_a_line_for_each_vacuum(logs, tmp_path):
    def parse(*arguments, **options):
        return subprocess.run([PGVAC, "parse-log", *arguments], capture_output=True, check=False, **options)

    done = parse("-", "--time-zone", "Europe/Berlin", input=gzip.compress(logs.files["csvlog"]))
    assert (done.returncode, done.stderr) == (0, b"")
    assert [(run["relation"], run["tuples_removed"]) for run in map(loads, done.stdout.splitlines())] == [
        (run.relation, run.record.tuples_removed) for run in read(logs.files["csvlog"])[0]
    ]
    missing = parse(tmp_path / "none.log")
    assert missing.returncode != 0
    assert b"No such file" in missing.stderr
