"""Plants each fault in a real server, and checks it against real binaries that lack what it needs."""

import functools
import json
import subprocess
from pathlib import Path

import pytest

from pgvac import cli
from pgvac.demo.cluster import child_options
from pgvac.domain.swaps.huge_pages import growth_bytes
from tests.support.console import clean_env, problem
from tests.support.forked import start_pgvac
from tests.support.postgres import bindir
from tests.support.waiting import until

DESCRIBE = Path(cli.__file__).with_name("pgvac-describe-binaries")


@functools.cache
def described(folder):
    return subprocess.run([DESCRIBE, folder], stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def check_swap(tmp_path):
    """`new` is a path, or changes to the description of the patched build."""

    def run(dsn, *flags, new=None):
        if not isinstance(new, Path):
            description, new = json.loads(described(bindir("patched"))) | (new or {}), tmp_path / "new.json"
            new.write_text(json.dumps(description))
        process = start_pgvac(["check-swap", dsn, str(new), *flags], clean_env(), tmp_path / "output")
        process.join(120)
        output = (tmp_path / "output").read_text()
        return process.exitcode, json.loads(output) if "--json" in flags else output

    return run


def append(file, *lines):
    with file.open("a") as opened:
        opened.writelines(f"{line}\n" for line in lines)


def assert_names(result, *expected):
    """Each of `expected` is a kind, a database and some words. Nothing else may be listed."""
    items = [(item["kind"], item["database"], item["detail"]) for item in result["items"]]
    matches = [[item for item in items if item[:2] == (kind, db) and words in item[2]] for kind, db, words in expected]
    assert all(matches), (items, [each for each, found in zip(expected, matches, strict=True) if not found])
    assert set(items) == {item for found in matches for item in found}


def test_a_swap_between_like_builds_is_safe_but_only_a_superuser_can_tell(new_pg, check_swap):
    pg = new_pg("stock", shared_preload_libraries="pg_stat_statements, auto_explain", wal_compression="lz4")
    pg.stop()
    pg.options = ["--max_connections=50"]
    pg.start()
    pg.admin(
        "CREATE EXTENSION unaccent; CREATE EXTENSION hstore VERSION '1.5'",
        "CREATE COLLATION phonebook (provider = icu, locale = 'de-u-co-phonebk')",
        'CREATE TABLE t (a text COLLATE "sv-x-icu", b text COLLATE "C.utf8", c text COLLATE unicode)',
        "ALTER ROLE owner SET timezone = 'europe/berlin'; ALTER ROLE owner SET app.tenant = 1",
        "ALTER DATABASE app SET timezone = '<+03>-03'; ALTER DATABASE app SET synchronous_commit = true",
        database="app",
    )
    append(pg.data / "postgresql.conf", "autovacuum_max_parallel_workers = 2", "pgvac.parallel_heap = on")
    append(pg.data / "postgresql.conf", "pgvac.min_parallel_apply_time = '300 us'")
    code, output = check_swap(pg.dsn(), new=bindir("patched"))
    assert (code, output.splitlines()[0]) == (0, "SAFE: nothing would break in a swap from 18.6 to patched 18.6.")
    for role in ("watcher", "owner"):
        code, output = check_swap(pg.dsn(user=role))
        assert (code, output[:8], "Only a superuser" in output) == (3, "UNKNOWN:", True)
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS false")
    code, output = check_swap(pg.dsn())
    assert (code, 'Database "app" was not checked' in output) == (3, True)
    assert "ERROR" not in pg.logged
    pg.stop()
    assert check_swap(pg.dsn())[0] == 3


@pytest.mark.long
def test_it_names_what_a_distributions_server_would_lose(new_pg, check_swap):
    pg = new_pg("engines", shared_preload_libraries="pg_squeeze", wal_level="logical")
    append(pg.data / "pg_hba.conf", "host all a 127.0.0.1/32 ldap ldapserver=x ldapprefix=x", "local all b pam")
    pg.admin('CREATE EXTENSION "uuid-ossp"', database="template1")
    pg.admin(
        "CREATE EXTENSION pg_repack",
        'CREATE TABLE t (a text COLLATE "de-x-icu")',
        "SELECT pg_create_logical_replication_slot('s', 'test_decoding')",
        "ALTER ROLE owner IN DATABASE app SET session_preload_libraries = 'pgxml'",
        database="app",
    )
    pg.admin("CREATE DATABASE sorted TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'fr'")
    append(pg.data / "postgresql.conf", "io_method = io_uring")
    libraries = json.loads(described(bindir("patched")))["libraries"]
    del libraries["test_decoding"]
    new = {"libraries": libraries, "icu_locales": {"de": "1.0", "fr": "1.0"}}
    code, result = check_swap(pg.dsn(), "--json", new=new)
    assert (code, result["safe"], result["unchecked"]) == (1, False, [])
    assert_names(
        result,
        *(("authentication", None, f"method {method}, which line") for method in ("ldap", "pam")),
        *(("build_option", None, f"lack {option}.") for option in ("libxml", "gssapi", "systemd")),
        ("setting", None, "refuse io_method = 'io_uring' in line"),
        ("library", None, "pg_squeeze, which shared_preload_libraries"),
        ("library", None, "pgxml, which session_preload_libraries for role owner in database app"),
        ("library", None, "test_decoding, which replication slot s"),
        *((kind, "template1", "uuid-ossp") for kind in ("extension", "library")),
        *((kind, "app", "pg_repack") for kind in ("extension", "library")),
        ("collation", "app", 'Collation "de-x-icu"'),
        ("collation", "sorted", "The default collation (icu locale fr)"),
    )


def test_it_names_what_the_new_system_lacks_and_what_no_restart_survives(new_pg, check_swap):
    pg = new_pg("stock", timezone="US/Eastern", lc_monetary="C.UTF-8")
    pg.admin("CREATE DATABASE \"a\x1b\" TEMPLATE template0 LC_CTYPE 'C.UTF-8'")
    pg.admin("CREATE EXTENSION hstore", database="app")
    append(pg.data / "pg_hba.conf", "host all all nonsense")
    append(pg.data / "postgresql.conf", "work_mem = lots", "max_connections = 101", "timezone_abbreviations = India")
    append(pg.data / "postgresql.conf", "pgvac.parallel_heap = maybe", "pgvac.max_runs = -1", "pgvac.max_spans = lots")
    pg.admin('CREATE TABLE t (a text COLLATE "C.utf8")', database="app")
    real = json.loads(described(bindir("patched")))
    new = {
        "version_num": 180005,
        "architecture": "s390x",
        "storage": real["storage"] | {"database_block_size": 16384},
        "libc_locales": {},
        "time_zones": [name for name in real["time_zones"] if name != "US/Eastern"],
        "extensions": real["extensions"] | {"hstore": {"default_version": "1.0", "versions": ["1.0"]}},
        "libraries": real["libraries"] | {"hstore": "undefined symbol: x"},
        "shared_files": real["shared_files"] | {"tsearch_data/german.stop": "edited", "timezonesets/India": None},
        "case_mapping": "another",
    }
    code, result = check_swap(pg.dsn(), "--json", new=new)
    assert_names(
        result,
        *(("version", None, words) for words in ("lose the later fixes", "s390x")),
        ("build_option", None, "database_block_size 8192"),
        ("authentication", None, "would not start with any binaries"),
        *(("setting", None, words) for words in ("refuses work_mem = 'lots'", "time zone of timezone = 'US/Eastern'")),
        *(("setting", None, f"refuse pgvac.{name}") for name in ("parallel_heap", "max_runs", "max_spans")),
        ("library", None, "lack the file timezonesets/India"),
        ("locale", "app", 'Collation "C.utf8"'),
        *(("collation", database, "lower() and upper() differ") for database in ("a\x1b", "app")),
        ("locale", None, "lc_monetary"),
        ("locale", "a\x1b", "LC_CTYPE needs the locale C.UTF-8"),
        ("extension", "app", "cannot update from it"),
        ("library", "app", "undefined symbol: x"),
        *(("library", database, "german.stop differs") for database in ("a\x1b", "app", "postgres", "template1")),
    )
    assert ["max_connections = '101'" in reason["detail"] for reason in result["unchecked"]] == [True]
    code, output = check_swap(pg.dsn(), new=new)
    assert (code, output[:9], "\x1b" in output) == (1, "NOT SAFE:", False)


def test_it_names_a_setting_that_stock_lacks_and_too_few_huge_pages(new_pg, check_swap, tmp_path):
    # Few hosts have pages of this size, and none of them has so many to spare.
    pg = new_pg(autovacuum_max_parallel_workers=1, huge_page_size="1GB", huge_pages="off", extension=False)
    (tmp_path / "stock.json").write_text(described(bindir("stock")))
    _, result = check_swap(pg.dsn(), "--json", new=tmp_path / "stock.json")
    assert_names(result, ("setting", None, "do not know autovacuum_max_parallel_workers"))
    assert "reverting to stock" in result["unchecked"][0]["hint"]
    pg.admin("ALTER SYSTEM SET huge_pages = on", "SELECT pg_reload_conf()")
    until(lambda: pg.value("SELECT pending_restart FROM pg_settings WHERE name = 'huge_pages'"))
    code, output = check_swap(pg.dsn())
    assert (code in (1, 3), "huge page" in output) == (True, True)


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"shared_buffers": "13107200"},
        {"max_connections": "10000"},
        {"max_worker_processes": "5000", "max_logical_replication_workers": "4000"},
        {"autovacuum_worker_slots": "5000"},
        {"pgvac.max_runs": "100000", "pgvac.max_spans": "1000000"},
    ],
)
def test_the_bound_on_added_shared_memory_holds_and_is_close(values, idle_cluster):
    def size_mb(flavour):
        options = [f"--{name}={value}" for name, value in values.items()]
        command = [bindir(flavour) / "postgres", "-D", idle_cluster.data, *options, "-C", "shared_memory_size"]
        return int(subprocess.run(command, capture_output=True, check=True, **child_options()).stdout)

    added_mb = size_mb("patched") - size_mb("stock")
    assert added_mb <= growth_bytes(values) / 2**20 <= 2 * added_mb


@pytest.fixture
def idle_cluster(new_pg):
    pg = new_pg("stock", launch=False)
    pg.create({})
    return pg


@pytest.mark.long
def test_a_library_that_cannot_be_linked_is_told_from_one_that_must_be_preloaded():
    description = json.loads(described(bindir("engines")))
    assert description["libraries"]["pg_squeeze"] is None
    assert {"ldap", "gss", "pam", "cert"} == set(description["authentication_methods"])
    assert "missing magic block" in json.loads(described(bindir("patched")))["libraries"]["libpq"]


@pytest.mark.long
def test_a_description_is_read_as_shells_save_it_and_anything_else_is_named(new_pg, check_swap, new_console, tmp_path):
    pg = new_pg("stock")
    pg.admin("ALTER ROLE owner SUPERUSER")
    console, file, text = new_console(pg).ready(), tmp_path / "saved.json", described(bindir("patched"))

    def posted():
        return console.http.post(f"{console.base}/swap/check", json={"description": file.read_text()})

    file.write_text(text)
    assert posted().json()["safe"]
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_text(text, encoding=encoding, newline="\r\n")
        assert check_swap(pg.dsn(), new=file)[0] == 0
    for content, words in (("", "EOF"), (text[:-99], "column"), ("{}", "format: Field required")):
        file.write_text(content)
        code, output = check_swap(pg.dsn(), new=file)
        assert (code, "is not a description" in output, words in output) == (3, True, True)
        assert words in problem(posted(), 422)
    code, output = check_swap(pg.dsn(), new=tmp_path)
    assert (code, "has no postgres and initdb" in output) == (3, True)
