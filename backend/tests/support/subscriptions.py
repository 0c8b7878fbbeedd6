"""Logical replication between two servers."""

from tests.support.waiting import until

CREATE_KEYED_TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text)"


def subscribe(publisher, subscriber, name="sub", slot="feed"):
    publisher.admin("CREATE PUBLICATION pub FOR ALL TABLES", database="app")
    subscriber.admin(
        f"CREATE SUBSCRIPTION {name} CONNECTION '{publisher.dsn('app')}' PUBLICATION pub WITH (slot_name = '{slot}')",
        database="app",
    )
    until(lambda: subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))


def replicating_pair(new_pg, flavour, **subscriber_settings):
    """Returns a publisher and a subscriber of the empty table t."""
    publisher, subscriber = new_pg(flavour, wal_level="logical"), new_pg(flavour, **subscriber_settings)
    for pg in (publisher, subscriber):
        pg.sql(CREATE_KEYED_TABLE)
    subscribe(publisher, subscriber)
    return publisher, subscriber


def write_wal(pg, megabytes=20):
    pg.admin(f"SELECT pg_logical_emit_message(true, '', repeat('x', {megabytes} << 20))")
