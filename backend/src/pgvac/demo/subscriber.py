"""The demo's subscription. Both of its ends are databases of the one server."""

from importlib.resources import files

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from pgvac.domain.problems import Unavailable

PUBLISHER, SUBSCRIBER = "telemetry", "warehouse"
READINGS = 40_000
READINGS_INDEX = "CREATE INDEX IF NOT EXISTS readings_meter ON readings (meter)"
_ROWS = f"""
INSERT INTO meters SELECT n, 0 FROM generate_series(1, 20000) n;
INSERT INTO alarms SELECT n, 0 FROM generate_series(1, 50) n;
INSERT INTO readings SELECT n, 0, repeat(md5(n::text), 6) FROM generate_series(1, {READINGS}) n"""
# Because of this default, transactions that touch alarms cannot go to the parallel apply workers.
_SUBSCRIBER_ONLY = f"ALTER TABLE alarms ADD received_at timestamptz DEFAULT now(); {READINGS_INDEX}"
_SERVER = """
SELECT current_setting('wal_level'), EXISTS (SELECT FROM pg_subscription WHERE subname = %s),
       split_part(current_setting('unix_socket_directories'), ',', 1), current_setting('port'), current_user"""


async def _run(dsn: str, database: str, *statements: bytes | sql.Composed) -> None:
    async with await psycopg.AsyncConnection.connect(dsn, dbname=database, autocommit=True) as conn:
        for statement in statements:
            await conn.execute(statement)


async def subscribe(admin: psycopg.AsyncConnection, admin_dsn: str, owner_dsn: str) -> None:
    """Does nothing if the subscription exists."""
    [(wal_level, exists, socket_folder, port, user)] = await (await admin.execute(_SERVER, [SUBSCRIBER])).fetchall()
    if exists:
        return
    if wal_level != "logical":
        raise Unavailable(f"The demo's server has wal_level = {wal_level}.", "Start it with wal_level = logical.")
    schema = b"DROP TABLE IF EXISTS meters, alarms, readings;" + files(__package__).joinpath("meters.sql").read_bytes()
    await _run(owner_dsn, PUBLISHER, schema, _ROWS.encode(), READINGS_INDEX.encode())
    await _run(owner_dsn, SUBSCRIBER, schema, _SUBSCRIBER_ONLY.encode())
    name = sql.Literal(SUBSCRIBER)
    # The slot is made first. On one server, CREATE SUBSCRIPTION would wait for its own transaction to make it.
    await _run(
        admin_dsn,
        PUBLISHER,
        b"DROP PUBLICATION IF EXISTS meters; CREATE PUBLICATION meters FOR TABLE meters, alarms, readings",
        sql.SQL("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {}").format(
            name
        ),
        sql.SQL("SELECT pg_create_logical_replication_slot({}, 'pgoutput')").format(name),
    )
    conninfo = make_conninfo(host=socket_folder, port=port, user=user, dbname=PUBLISHER)
    create = sql.SQL("CREATE SUBSCRIPTION {} CONNECTION {} PUBLICATION meters WITH (create_slot = false)")
    await _run(admin_dsn, SUBSCRIBER, create.format(sql.Identifier(SUBSCRIBER), conninfo))
