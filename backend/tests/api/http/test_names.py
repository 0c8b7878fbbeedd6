"""Names are text, whatever is in them."""

import pytest
from psycopg import sql

from tests.support.waiting import until

NAMES = [
    ("a.b", "c"),
    ("a", "b.c"),
    ("we'ird", 'q"uo%s:y\n<b>x</b>; --'),
    ("a", "100%_\\"),
    ("a", "żółw 🐢"),
    ("a", " padded "),
]


def works_end_to_end(console, table):
    assert console.alter(table, set={"fillfactor": 55}).json()["state"] == "applied"
    job = console.run_job(table)
    assert job["state"] == "succeeded"
    assert table["name"] in console.job_output(job["id"])


def test_a_table_with_an_odd_name_can_be_found_changed_and_vacuumed(pg, console):
    for schema, name in NAMES:
        pg.sql(
            sql.SQL("CREATE SCHEMA IF NOT EXISTS {}").format(sql.Identifier(schema)),
            sql.SQL("CREATE TABLE {} (n int)").format(sql.Identifier(schema, name)),
        )
    for done, (schema, name) in enumerate(NAMES, start=1):
        works_end_to_end(console, console.table(name, schema=schema))
        assert pg.value("SELECT count(*) FROM pg_class WHERE reloptions = '{fillfactor=55}'") == done
    assert [t["name"] for t in console.get(f"{console.base}/tables", search="%_")["items"]] == ["100%_\\"]
    assert [t["name"] for t in console.get(f"{console.base}/tables", search="ŻÓŁW")["items"]] == ["żółw 🐢"]


@pytest.mark.parametrize(("encoding", "shown"), [("LATIN1", "café"), ("SQL_ASCII", "caf\ufffd")])
def test_a_table_in_a_database_that_is_not_utf8_can_be_found_changed_and_vacuumed(pg, console, encoding, shown):
    database = f"dbname=é {encoding}"
    pg.admin(f"""CREATE DATABASE "{database}" OWNER owner ENCODING '{encoding}' TEMPLATE template0""")
    with pg.connect(database, client_encoding=encoding) as conn:
        conn.execute(b'CREATE TABLE "caf\xe9" AS SELECT generate_series(1, 60000) AS n')
        slow = "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1, autovacuum_enabled = false"
        conn.execute(b'ALTER TABLE "caf\xe9" SET (%s)' % slow.encode())
        table = console.table(shown, database)
        works_end_to_end(console, table)
        # Autovacuum now shows this name, as bytes that are not UTF-8, in pg_stat_activity.
        conn.execute(b'DELETE FROM "caf\xe9"; ALTER TABLE "caf\xe9" RESET (autovacuum_enabled)')
    pid = until(
        lambda: pg.value(
            f"SELECT max(pid) FROM pg_stat_progress_vacuum WHERE datname = '{database}' AND heap_blks_total > 200"
        )
    )
    run = console.vacuum(pid)
    assert (run["database"], run["table"], run["started_by"]) == (database, shown, "autovacuum")
    pg.admin(f'DROP DATABASE "{database}"')
