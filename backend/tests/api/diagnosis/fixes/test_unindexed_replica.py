import pytest

from tests.support.subscriptions import subscribe
from tests.support.waiting import until


@pytest.mark.long
def test_with_the_advised_index_apply_stops_scanning_the_table(flavour, new_pg, new_console):
    publisher, subscriber = new_pg("stock", wal_level="logical"), new_pg(flavour)
    for pg in (publisher, subscriber):
        pg.sql(*(f"CREATE TABLE {t} (id int, v int); ALTER TABLE {t} REPLICA IDENTITY FULL" for t in ("bare", "own")))
    publisher.sql(*(f"INSERT INTO {t} SELECT generate_series(1, 5000)" for t in ("bare", "own")))
    subscribe(publisher, subscriber)
    subscriber.sql(*["SELECT count(*) FROM own"] * 40, "UPDATE own SET v = 1 WHERE id <= 150")

    def scans_after_200_updates(value):
        def counted():
            """Before 15, an apply worker reports its counters only along with a later commit."""
            publisher.sql("INSERT INTO bare SELECT max(id) + 1 FROM bare")
            return subscriber.value("SELECT pg_stat_get_tuples_updated('bare'::regclass)") == 200 * value

        publisher.sql(f"UPDATE bare SET v = {value} WHERE id BETWEEN 4801 AND 5000")
        until(counted)
        return subscriber.value("SELECT pg_stat_get_numscans('bare'::regclass)")

    assert (scans := scans_after_200_updates(1)) >= 200
    console = new_console(subscriber).ready()
    finding = console.finding("unindexed_replica", "bare")
    assert "for each of its 200 updates and deletes" in finding["evidence"][1]
    assert [other["id"] for other in console.findings() if other["rule"] == "unindexed_replica"] == [finding["id"]]

    by_index = "B-tree" in finding["fix"]
    assert by_index == (subscriber.major >= 16)
    subscriber.sql("CREATE INDEX CONCURRENTLY ON bare (id)" if by_index else "ALTER TABLE bare ADD PRIMARY KEY (id)")
    assert scans_after_200_updates(2) - scans < 10
    until(lambda: finding["id"] not in [other["id"] for other in console.findings()], timeout=90)
