import pytest

from tests.support.console import problem


def measure(console, name, exact=False):
    return console.http.post(f"{console.base}/tables/{console.table(name)['id']}/space", json={"exact": exact})


@pytest.mark.long
def test_estimates_agree_with_pgstattuple_and_the_remedies_free_what_they_promise(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum="off")
    pg.sql(
        "CREATE TABLE t AS SELECT true AS a, n::int8 AS id, false AS b, now() AS at, n % 3 AS few, md5(n::text) AS body"
        " FROM generate_series(1, 150000) n",
        "CREATE UNIQUE INDEX by_id ON t (id)",
        "CREATE INDEX by_few ON t (few)",
        "CREATE INDEX hashed ON t USING hash (id) WHERE id < 9",
    )
    console = new_console(pg).ready()
    console.table("t", where=lambda table: table["triggers"]["insert"]["value"])
    # In some versions, CREATE INDEX counts the rows although autovacuum is off.
    is_counted = pg.value("SELECT reltuples >= 0 FROM pg_class WHERE relname = 't'")
    why = "no column statistics" if is_counted else "No vacuum or ANALYZE"
    assert why in measure(console, "t").json()["heaps"][0]["doubt"]["detail"]
    assert "CREATE EXTENSION pgstattuple" in problem(measure(console, "t", exact=True), 409)
    pg.sql("VACUUM ANALYZE t")
    fresh = measure(console, "t").json()
    assert fresh["remedies"] == []
    assert fresh["heaps"][0]["reusable_bytes"] < 0.05 * fresh["heaps"][0]["size_bytes"]
    unknown_and_doubted = [(index["bloat_bytes"] is None, bool(index["doubt"])) for index in fresh["indexes"]]
    assert unknown_and_doubted == [(False, False), (False, False), (True, True)]

    pg.admin(
        'CREATE SCHEMA "a%b"; GRANT USAGE ON SCHEMA "a%b" TO public; CREATE EXTENSION pgstattuple SCHEMA "a%b"',
        database="app",
    )
    pg.sql("DELETE FROM t WHERE id % 4 IN (0, 1)", "VACUUM t", "DELETE FROM t WHERE id % 4 = 2")
    console.table("t", where=lambda table: table["dead_rows"])
    exact = measure(console, "t", exact=True).json()
    pg.sql("ANALYZE t")
    estimate = measure(console, "t").json()
    size = exact["heaps"][0]["size_bytes"]
    for measurement in (exact, estimate):
        assert measurement["heaps"][0]["exact"] == (measurement is exact)
        assert measurement["heaps"][0]["dead_bytes"] == pytest.approx(size / 4, abs=size * 0.05)
        assert measurement["heaps"][0]["reusable_bytes"] == pytest.approx(size / 2, abs=size * 0.05)
    assert [remedy["action"] for remedy in estimate["remedies"]] == ["vacuum", "reindex", "rewrite"]
    assert console.get(f"{console.base}/tables/{console.table('t')['id']}/space")["last"] == estimate

    pg.sql(*(remedy["sql"] for remedy in estimate["remedies"]))
    by_id = estimate["indexes"][0]
    [(heap, index)] = pg.sql("SELECT pg_relation_size('t'), pg_relation_size('by_id')")
    assert (heap, index) == pytest.approx((size / 4, by_id["size_bytes"] - by_id["bloat_bytes"]), rel=0.05)
    with pg.locked("t"):
        assert "locked" in problem(measure(console, "t"), 409)

    pg.sql(
        "CREATE TABLE sparse AS SELECT CASE WHEN n % 4 = 0 THEN repeat(md5(n::text), 4) END AS body"
        " FROM generate_series(1, 100000) n",
        "CREATE UNIQUE INDEX ON sparse (body) WHERE body IS NOT NULL",
    )
    pg.sql("ANALYZE sparse")
    sparse = measure(console, "sparse").json()
    assert (sparse["remedies"], "partial" in sparse["indexes"][0]["doubt"]["detail"]) == ([], True)

    unprivileged = new_console(pg.dsn(user="watcher"), folder="blind").ready()
    heap = measure(unprivileged, "t").json()["heaps"][0]
    assert (heap["reusable_bytes"], "column widths" in heap["doubt"]["hint"]) == (None, True)
