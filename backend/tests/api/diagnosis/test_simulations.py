import pytest

from tests.support.console import problem


@pytest.mark.long
def test_recorded_churn_is_replayed_and_a_change_is_compared_with_its_prediction(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    pg.sql("CREATE TABLE t WITH (autovacuum_vacuum_scale_factor = 5) AS SELECT generate_series(1, 50000) AS id")
    pg.sql("CREATE INDEX ON t (id)", "VACUUM ANALYZE t")
    console = new_console(pg).ready()
    table = console.table("t", where=lambda table: table["vacuums"]["manual_count"])
    path = f"{console.base}/tables/{table['id']}/simulation"

    def churn():
        """Updates 10,000 rows, and waits until autovacuum has visited the database, which the table witness shows."""
        before = console.table("t")["dead_rows"]
        pg.sql("UPDATE t SET id = -id WHERE abs(id) <= 10000", "CREATE TABLE witness AS SELECT generate_series(1, 999)")
        console.table("t", where=lambda table: table["dead_rows"] != before or table["vacuums"]["auto_count"])
        console.table("witness", where=lambda table: table["analyzes"]["auto_count"])
        pg.sql("DROP TABLE witness")

    for _ in range(6):
        churn()
    console.table("t")
    simulation = console.http.post(path, json={"set": {"autovacuum_vacuum_scale_factor": 0.5}}).json()
    assert (simulation["actual"]["dead_rows_made"], simulation["current"]["vacuums"], simulation["outcome"]) == (
        60_000,
        0,
        None,
    )
    assert simulation["current"]["most_dead_rows"] == pytest.approx(60_000, rel=0.1)
    assert simulation["tried"]["vacuums"] in (1, 2)
    assert 25_000 < simulation["tried"]["most_dead_rows"] <= 45_000
    assert float(simulation["suggestion"]["autovacuum_vacuum_scale_factor"]) < 1
    assert "does not model fillfactor" in problem(console.http.post(path, json={"set": {"fillfactor": 50}}), 422)
    assert "no record" in problem(console.http.post(path, json={"until": "2001-01-01T00:00:00Z"}), 409)

    change_id = console.alter(table, set=simulation["suggestion"]).json()["change_id"]
    console.table("t", where=lambda table: table["vacuums"]["auto_count"])
    outcome = console.http.post(path, json={}).json()["outcome"]
    assert (outcome["change"]["id"], outcome["actual"]["vacuums"]) == (change_id, 1)
    assert 0 < outcome["predicted_most_dead_rows"] < 40_000
