import bz2
import gzip
import io
import lzma
import re
import subprocess
import tracemalloc
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from json import loads
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgvac.domain.problems import Invalid
from pgvac.domain.runs.unsampled_runs import log_key, run_from_log
from pgvac.logs import problems, search
from pgvac.logs.entries import entry_at
from pgvac.logs.times import parse_time
from pgvac.logs.unpacking import zstd
from tests.support.console import PGVAC
from tests.support.logs import BERLIN, keys, read

PICTURE = (Path(__file__).parents[3] / "docs" / "images" / "live.png").read_bytes()


def zipped(**files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        for name, data in files.items():
            writer.writestr(name, data)
    return archive.getvalue()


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
        lambda text: bz2.compress(text.encode(), 1),
        lambda text: lzma.compress(text.encode(), preset=0),
        lambda text: zstd.compress(text.encode()[:5000]) + zstd.compress(text.encode()[5000:]),
        lambda text: zipped(**{"logs/": b"", "__MACOSX/._a": PICTURE, "logs/a.gz": gzip.compress(text.encode())}),
    ],
)
def test_line_endings_encodings_and_compression_change_nothing(logs, saved):
    for data in logs.files.values():
        assert keys(saved(data.decode())) == keys(data)


def test_the_size_of_the_pieces_does_not_matter(logs, monkeypatch):
    monkeypatch.setattr(search, "PIECE_BYTES", 50_000)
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
    assert troubles(newer)[problems.UNKNOWN_LINE].example == "novelty: 1"
    first_line = data.count(b"\n", 0, data.rindex(b"automatic ", 0, offset)) + 1
    assert troubles(data[:offset])[problems.INCOMPLETE].first_line == first_line
    assert troubles(data, zone=None).keys() == {problems.NO_ZONE}
    assert troubles(re.sub(rb"(?m)^\S.*?(?=(LOG|ERROR|CONTEXT|STATEMENT):  )", b"", data)).keys() == {problems.NO_TIME}
    assert troubles(gzip.compress(data)[:-20]).keys() >= {problems.TRUNCATED}
    assert troubles(b"LOG:  automatisches Vacuum der Tabelle x").keys() == {problems.TRANSLATED}


def test_the_zone_abbreviation_tells_a_repeated_hour_apart():
    hours = [parse_time(f"2026-10-25 02:30:00 {name}", BERLIN)[0].hour for name in ("CEST", "CET", "+05:30", "UTC")]
    assert hours == [0, 1, 21, 2]
    assert parse_time("2026-10-25 02:30:00 IST", BERLIN) is None


@pytest.mark.parametrize("rest", ["-03:45123:", "-03:10.0.0.5(4321):", "-03:00 ", "-03[7]: "])
def test_what_follows_a_zone_is_not_its_minutes(rest):
    assert parse_time(f"2026-01-05 10:00:00 {rest}", None)[0] == datetime(2026, 1, 5, 13, tzinfo=UTC)


def test_a_prefix_that_looks_like_syslog_is_read(logs):
    data = logs.files["stderr"]
    assert keys(re.sub(rb"(?m)^(\S+ \S+ \w+) (\[\d+\]) ", rb"\1\2: ", data)) == keys(data)


def test_a_log_is_read_in_the_stated_encoding_and_a_name_that_does_not_fit_it_is_reported(logs):
    for data in logs.files.values():
        text = data.decode().replace("é", "заказы")
        assert keys(text.encode("cp1251"), encoding="WIN1251") == keys(text.encode())
        assert keys(text.encode("utf-16"), encoding="WIN1251") == keys(text.encode())
        runs, report = read(text.encode("cp1251"))
        assert [(trouble.reason, trouble.count) for trouble in report.troubles] == [(problems.UNDECODABLE, 4)]
        assert sum(run.undecodable for run in runs) == 4


def test_each_file_in_a_zip_is_read_in_its_own_format(logs):
    assert keys(zipped(**logs.files)) == [key for data in logs.files.values() for key in keys(data)]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_a_compressed_file_that_ends_too_soon_is_read_as_far_as_it_goes(logs, compress):
    data = logs.files["stderr"]
    runs, report = read(compress(data) + compress(data)[:40])
    assert (runs, [trouble.reason for trouble in report.troubles]) == (read(data)[0], [problems.TRUNCATED])


def test_alike_entries_in_one_second_are_separate_runs_in_every_format():
    stderr = '2026-01-05 10:00:00 UTC [7] LOG:  skipping vacuum of "orders" --- lock not available\n'
    first, second = keys(stderr.encode() * 2)
    assert first != second
    assert keys((stderr.replace(":00 ", ":00.100 ") + stderr.replace(":00 ", ":00.900 ")).encode()) == [first, second]
    assert keys(stderr.encode()) == [first]


@pytest.mark.parametrize("prefix", ["", "db-1  | "])
@pytest.mark.parametrize(("lines", "most_parses"), [(2000, 1), (20_000, 10)])
def test_a_statement_that_quotes_many_vacuums_is_not_parsed_for_each(monkeypatch, prefix, lines, most_parses):
    quoting = "\t('automatic vacuum of table \"a.b.c\"'),\n" * lines
    text = re.sub("(?m)^(?=.)", prefix, f"2026-01-05 10:00:00 UTC [7] LOG:  statement: INSERT INTO t VALUES\n{quoting}")
    cuts = []
    monkeypatch.setattr(search, "entry_at", lambda *where: cuts.append(entry_at(*where)) or cuts[-1])
    assert keys(text.encode()) == []
    assert 1 <= len(cuts) <= most_parses


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"PK\x03\x04 zipped", "zip file cannot be read"),
        (b"\x1f\x8b broken beyond repair", "damaged"),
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
    other = parse("-", input=b"Dear colleague,\nthe log is attached.\n")
    assert (other.returncode, b"It begins 'Dear colleague,'" in other.stderr) == (1, True)
    missing = parse(tmp_path / "none.log")
    assert missing.returncode != 0
    assert b"No such file" in missing.stderr
