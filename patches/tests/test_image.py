"""Checks the image that PGVAC_IMAGE names against the conventions of the official postgres image. It needs Docker."""

import gzip
import json
import lzma
import os
import subprocess
import time
import uuid
from pathlib import Path

import pytest

IMAGE = os.environ["PGVAC_IMAGE"]
ROOT = Path(__file__).parents[2]
HOME, DATA = "/var/lib/postgresql", "/var/lib/postgresql/18/docker"
PASSWORD = "-e", "POSTGRES_PASSWORD=s3cret"


def docker(*arguments, check=True):
    done = subprocess.run(["docker", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.strip() if check else done.stdout + done.stderr


class Container:
    def __init__(self, *options, command=(), image=IMAGE):
        self.id = docker("run", "--detach", "--network=none", *options, image, *command)

    def run(self, *command, check=True):
        return docker("exec", self.id, *command, check=check)

    def sql(self, query, *options, check=True):
        return self.run("psql", "-XAtw", "-U", "postgres", *options, "-c", query, check=check)

    @property
    def log(self):
        return docker("logs", self.id, check=False)

    def _settles(self):
        """Returns whether the server came to listen on TCP, or the container ended."""
        deadline = time.monotonic() + 180
        while docker("inspect", "--format={{.State.Running}}", self.id) == "true":
            if "accepting connections" in self.run("pg_isready", "-h", "127.0.0.1", "-U", "postgres", check=False):
                return True
            assert time.monotonic() < deadline, self.log
            time.sleep(0.1)
        return False

    def ready(self):
        assert self._settles(), self.log
        return self

    def refusal(self):
        assert not self._settles(), self.log
        assert docker("wait", self.id) != "0"
        return self.log

    def stop(self):
        docker("stop", "--time=60", self.id)
        assert docker("wait", self.id) == "0", self.log


@pytest.fixture
def volume():
    name = docker("volume", "create")
    yield name
    docker("volume", "rm", name)


@pytest.fixture
def start(volume):
    started = []

    def make(*options, **keywords):
        started.append(Container(*options, **keywords))
        return started[-1]

    yield make
    docker("rm", "--force", "--volumes", *(each.id for each in started), check=False)


@pytest.fixture
def files(tmp_path):
    tmp_path.chmod(0o755)
    return tmp_path


def shell(script, *options):
    return docker("run", "--rm", "--network=none", *options, IMAGE, "bash", "-euc", script)


def test_a_first_start_has_the_official_layout_user_and_locale(start, volume):
    server = start(*PASSWORD, "-v", f"{volume}:{HOME}", command=["-c", "work_mem=7MB"]).ready()
    facts = "current_setting('data_directory'), current_setting('work_mem'), datcollate, pg_encoding_to_char(encoding)"
    assert server.sql(f"SELECT {facts} FROM pg_database WHERE datname = 'postgres'") == f"{DATA}|7MB|en_US.utf8|UTF8"
    assert server.sql("SELECT setting <> '' FROM pg_settings WHERE name = 'pgvac.features'") == "t"
    assert server.run("stat", "--format=%u:%g", "/proc/1", DATA).split() == ["999:999"] * 2
    assert "s3cret" not in server.run("gosu", "postgres", "cat", "/proc/1/environ")
    assert server.sql("SHOW listen_addresses") == "*"
    assert "no password supplied" in server.sql("SELECT 1", "-h", "127.0.0.1", check=False)
    assert server.sql("SELECT 1", "-d", "host=127.0.0.1 password=s3cret") == "1"
    assert list(json.loads(docker("inspect", "--format={{json .Config.Volumes}}", IMAGE))) == [HOME]
    server.sql("CREATE TABLE kept AS SELECT 42")
    server.stop()
    assert start("-v", f"{volume}:{HOME}").ready().sql("TABLE kept") == "42"


def test_a_cluster_that_stock_binaries_made_in_the_official_layout_starts_with_its_data(start, volume):
    found = subprocess.run([ROOT / "scripts/debian-bindir", "18"], stdout=subprocess.PIPE, text=True, check=True)
    stock = Path(found.stdout.strip())
    mounts = "-v", f"{volume}:{HOME}", "-v", f"{stock.parents[4]}:{stock.parents[4]}:ro"
    fill = "CREATE TABLE words (w text PRIMARY KEY); INSERT INTO words VALUES ('a'), ('B'), ('c')"
    shell(
        f'{stock}/initdb --set=listen_addresses=127.0.0.1; {stock}/postgres --single postgres <<<"{fill}"',
        *(*mounts, "--user=999"),
    )
    assert start(*PASSWORD, *mounts[:2]).ready().sql("SELECT string_agg(w, '' ORDER BY w) FROM words") == "aBc"


def test_the_variables_shape_the_cluster_also_from_files(start, files):
    values = {
        "USER": "the DBA",
        "PASSWORD": "it's $ecret",
        "DB": "a=b 'c'",
        "INITDB_ARGS": "--locale=C -c 'work_mem=9 MB'",
    }
    options = []
    for name, value in values.items():
        (files / name).write_text(f"{value}\n")
        options += "-e", f"POSTGRES_{name}_FILE=/secrets/{name}"
    (files / "PASSWORD").chmod(0o600)
    options += "-e", "POSTGRES_HOST_AUTH_METHOD=md5", "-e", f"POSTGRES_INITDB_WALDIR={HOME}/wal"
    server = start(*options, "-v", f"{files}:/secrets:ro").ready()
    query = (
        "SELECT datname, datcollate, current_setting('work_mem'),"
        " (SELECT auth_method FROM pg_hba_file_rules WHERE address = 'all') FROM pg_database WHERE oid >= 16384"
    )
    login = "env", f"PGPASSWORD={values['PASSWORD']}", "psql", "-XAtw", "-h", "127.0.0.1", "-U", values["USER"]
    assert server.run(*login, "-d", "postgres", "-c", query) == "a=b 'c'|C|9MB|md5"
    assert server.run("readlink", f"{DATA}/pg_wal") == f"{HOME}/wal"


def test_only_trust_does_without_a_password(start):
    assert "needs a password" in start().refusal()
    assert "not both" in start(*PASSWORD, "-e", "POSTGRES_PASSWORD_FILE=/etc/hostname").refusal()
    assert "cannot read" in start("-e", "POSTGRES_PASSWORD_FILE=/absent").refusal()
    assert start("-e", "POSTGRES_HOST_AUTH_METHOD=trust").ready().sql("SELECT 1", "-h", "127.0.0.1") == "1"


def test_scripts_run_once_in_order_before_the_server_listens(start, volume, files):
    def insert(word):
        return f"INSERT INTO steps (word) VALUES ('{word}' || current_setting('listen_addresses'))"

    psql = 'psql --username "$POSTGRES_USER" --dbname "$POSTGRES_DB" -c'
    (files / "1.sql").write_text(f"CREATE TABLE steps (n serial, word text); {insert('sql')}")
    (files / "2.sh").write_text("shared=$not_set-sourced")
    (files / "3 three.sh").write_text(f'{psql} "{insert("$shared")}"')
    (files / "4.sh").write_text(f'#!/bin/sh\n{psql} "{insert("run$shared")}"')
    (files / "4.sh").chmod(0o755)
    (files / "5.sql.gz").write_bytes(gzip.compress(insert("gz").encode()))
    (files / "6.sql.xz").write_bytes(lzma.compress(insert("xz").encode()))
    (files / "7.txt").write_text(insert("zst"))
    shell("zstd /files/7.txt -o /files/7.sql.zst", "-v", f"{files}:/files")
    options = *PASSWORD, "-e", "POSTGRES_DB=app", "-v", f"{volume}:{HOME}", "-v", f"{files}:/docker-entrypoint-initdb.d"
    for _ in range(2):
        server = start(*options).ready()
        words = server.sql("SELECT string_agg(word, ' ' ORDER BY n) FROM steps", "-d", "app")
        assert words == "sql -sourced run gz xz zst"
        server.stop()


@pytest.mark.parametrize(
    ("name", "text"), [("2.sql", "SELECT 1 / 0; SELECT 1"), ("2.sh", "false; true"), ("2.sh", "exit 0")]
)
def test_a_cluster_whose_script_failed_is_neither_started_nor_removed(start, volume, files, name, text):
    (files / "1.sql").write_text("CREATE TABLE kept AS SELECT 42")
    (files / name).write_text(text)
    options = *PASSWORD, "-v", f"{volume}:{HOME}"
    assert (
        f"Running /docker-entrypoint-initdb.d/{name}"
        in start(*options, "-v", f"{files}:/docker-entrypoint-initdb.d").refusal()
    )
    assert "did not finish" in start(*options).refusal()
    shell(f"rm -r {DATA}/initializing", *options)
    assert start(*options).ready().sql("TABLE kept") == "42"


@pytest.mark.parametrize("user", ["postgres", "12345", "12345:12345"])
def test_it_starts_as_any_user(start, volume, user):
    options = *PASSWORD, "-v", f"{volume}:{HOME}"
    server = start(*options, "--user", user).ready()
    assert server.run("stat", "--format=%u", DATA) == ("999" if user == "postgres" else "12345")
    server.sql("CREATE TABLE kept AS SELECT 42")
    server.stop()
    assert start(*options).ready().sql("TABLE kept") == "42"


@pytest.mark.parametrize(
    "folder", ["", "/data", "/data/pgdata", "/data/18/docker", "/17/docker", "/18/main", "/a/b/c/d/e"]
)
def test_it_makes_no_cluster_beside_another(start, volume, folder):
    mount, major = ("-v", f"{volume}:{HOME}"), 17 if "17" in folder else 18
    shell(
        f"mkdir -p {HOME}{folder}/global; cd {HOME}{folder}; touch global/pg_control; echo {major} >PG_VERSION", *mount
    )
    before = shell(f"find {HOME} -printf '%p %u %m\\n'", *mount)
    assert ("one of PostgreSQL 17" if major == 17 else f"set PGDATA={HOME}{folder}.") in start(
        *PASSWORD, *mount
    ).refusal()
    assert shell(f"find {HOME} -printf '%p %u %m\\n'", *mount) == before


def test_it_makes_no_cluster_beside_a_folder_that_it_cannot_read_or_outside_its_volume(start, volume):
    assert "A volume is mounted at" in start(*PASSWORD, "-v", f"{volume}:{HOME}/data").refusal()
    shell(f"install --directory --mode=700 {HOME}/data", "-v", f"{volume}:{HOME}")
    assert "cannot see whether" in start(*PASSWORD, "--user=12345", "-v", f"{volume}:{HOME}").refusal()


def test_a_volume_at_the_path_of_version_0_1_0_works_with_pgdata(start, volume):
    mount, pgdata = ("-v", f"{volume}:{HOME}/data"), ("-e", f"PGDATA={HOME}/data")
    shell(f"mkdir {HOME}/data/lost+found", *mount)
    server = start(*PASSWORD, *mount, *pgdata, "-e", "LANG=C.UTF-8").ready()
    server.sql("CREATE TABLE kept AS SELECT 42")
    server.stop()
    assert f"set PGDATA={HOME}/data." in start(*PASSWORD, *mount).refusal()
    assert start(*mount, *pgdata).ready().sql("TABLE kept") == "42"


def test_files_that_are_no_cluster_are_left_alone(start, volume):
    mount = "-v", f"{volume}:{HOME}"
    shell(f"mkdir -p {DATA}/initializing; echo mine >{DATA}/notes", *mount)
    assert "holds files" in start(*PASSWORD, *mount).refusal()
    assert shell(f"cat {DATA}/notes; stat --format=%u {DATA}/notes", *mount) == "mine\n0"


def test_a_first_start_that_was_killed_before_it_had_a_cluster_begins_again(start, volume):
    mount = "-v", f"{volume}:{HOME}"
    shell(f"mkdir -p {DATA}/initializing/cluster; touch {DATA}/{{initializing/cluster/PG_VERSION,dump}}", *mount)
    assert "holds files" in start(*PASSWORD, *mount).refusal()
    shell(f"rm {DATA}/dump", *mount)
    assert start(*PASSWORD, *mount).ready().sql("SELECT 1") == "1"


def test_it_finds_a_cluster_behind_a_link_above_pgdata_or_named_in_its_arguments(start, volume, files):
    mount = "-v", f"{volume}:/pg"
    server = start(*PASSWORD, *mount, command=["-D", "/pg"]).ready()
    server.sql("CREATE TABLE kept AS SELECT 42")
    server.stop()
    assert "set PGDATA=/pg." in start(*PASSWORD, *mount, "-e", "PGDATA=/pg/inner").refusal()
    linked = ["bash", "-c", f"ln -s /pg {HOME}/main; exec docker-entrypoint.sh"]
    assert f"set PGDATA={HOME}/main." in start(*PASSWORD, *mount, command=linked).refusal()
    (files / "my.conf").write_text("listen_addresses = '*'\ndata_directory = '/pg'  # moved\n")
    for command in (["-c", "config_file=/conf/my.conf"], ["--data-directory=/pg"]):
        server = start(*PASSWORD, *mount, "-v", f"{files}:/conf", command=command).ready()
        assert server.sql("TABLE kept") == "42"
        server.stop()
    (files / "postgresql.conf").write_text("data_directory = '/pg'\nhba_file = '/pg/pg_hba.conf'\nwork_mem = 5MB\n")
    assert start(*mount, "-v", f"{files}:/conf", "-e", "PGDATA=/conf").ready().sql("SHOW work_mem") == "5MB"


def test_a_cluster_that_root_copied_into_private_folders_starts(start, volume):
    mount = "-v", f"{volume}:{HOME}"
    start(*PASSWORD, *mount).ready().stop()
    shell(f"chown -R root: {HOME}; chmod 700 {HOME} {HOME}/18", *mount)
    assert start(*mount).ready().sql("SELECT 1") == "1"


def test_other_commands_run_as_they_are():
    assert "18." in docker("run", "--rm", "--network=none", IMAGE, "--version")
    assert docker("run", "--rm", "--network=none", IMAGE, "id", "-u") == "0"


def test_an_extension_is_one_line_and_leaves_the_server_whole(start, files):
    packages = "postgresql-18-pgvector postgresql-plpython3-18"
    (files / "Dockerfile").write_text(f"FROM {IMAGE}\nRUN apt-get update && apt-get install --yes {packages}\n")
    tag = f"pgvac-test-{uuid.uuid4().hex}"
    docker("build", "--network=host", "--tag", tag, files)
    try:
        server = start(*PASSWORD, image=tag).ready()
        server.sql('CREATE EXTENSION vector; CREATE EXTENSION plpython3u; CREATE EXTENSION "uuid-ossp"')
        server.sql("CREATE TABLE t AS SELECT '[3,4]'::vector AS v, uuid_generate_v4(), '<a/>'::xml")
        inlined = "-d", "options='--jit_above_cost=0 --jit_inline_above_cost=0'"
        query = "SELECT vector_norm(v), pg_jit_available(), current_setting('pgvac.features') <> '' FROM t"
        assert server.sql(query, *inlined) == "5|t|t"
        description = json.loads(docker("run", "--rm", "--network=none", tag, "pgvac-describe-binaries"))
        assert {"ldap", "gss", "pam"} <= set(description["authentication_methods"])
        assert (description["libraries"]["vector"], "US/Eastern" in description["time_zones"]) == (None, True)
    finally:
        docker("rmi", "--force", tag)
