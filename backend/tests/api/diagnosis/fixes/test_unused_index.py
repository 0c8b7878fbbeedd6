import pytest

from tests.support.fixes import wait_until_gone


@pytest.mark.long
def test_an_unused_index_is_dropped_by_the_offered_sql(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    pg.sql(
        "CREATE TABLE indexed AS SELECT n AS id, repeat(md5(n::text), 3) AS body FROM generate_series(1, 90000) n",
        "CREATE INDEX unused ON indexed USING btree (body) WITH (fillfactor = 10)",
        "CREATE UNIQUE INDEX enforcing ON indexed (body)",
        *(
            step
            for n in range(4)
            for step in (f"DELETE FROM indexed WHERE id % 20 = {n}", "VACUUM (INDEX_CLEANUP) indexed")
        ),
    )
    console = new_console(pg).ready()
    finding = console.finding("unused_index", "indexed")
    assert "enforcing" not in str(console.findings())
    pg.sql(finding["sql"])
    wait_until_gone(console, finding)
