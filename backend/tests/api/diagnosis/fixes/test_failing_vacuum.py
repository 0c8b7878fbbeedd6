import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import agreed_verdict, counter, finding_on, run_check
from tests.support.waiting import until


def damage_an_index(pg, options=""):
    """Overwrites a page of table t's index, and then makes the table due."""
    pg.sql(
        "CREATE TABLE t WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 5000) AS id",
        "CREATE INDEX t_id ON t (id)",
        "VACUUM ANALYZE t",
        "DELETE FROM t WHERE id % 2 = 0",
    )
    path = pg.data / pg.value("SELECT pg_relation_filepath('t_id')")
    pg.stop()
    with path.open("r+b") as file:
        file.seek(2 * 8192)
        file.write(b"\xab" * 8192)
    pg.start()
    pg.sql(f"ALTER TABLE t SET (autovacuum_enabled = true{options})")


@pytest.mark.long
def test_a_damaged_index_is_critical_on_any_evidence_and_is_rebuilt(flavour, new_pg, new_console, tmp_path):
    pg = new_pg(flavour)
    damage_an_index(pg)
    console = new_console(pg).ready()
    table = console.table("t")
    finding = finding_on(console, table)
    assert finding["severity"] == "critical"
    if pg.patched:
        code, report = run_check(pg, tmp_path)
        assert (code, report["findings"][0]["rule"]) == (2, "failing_vacuum")
    else:
        assert "may be failing" in finding["title"]
        assert finding["ruled_out"]
        assert "ERROR" in finding["missing_evidence"]
        console.http.post(f"{console.base}/logs", content=pg.log.read_bytes()).raise_for_status()

    def error_is_quoted():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        [current] = console.findings(table_id=table["id"])
        assert current["severity"] == "critical"
        return current if "invalid page in block 2" in current["evidence"][0] else None

    finding = until(error_is_quoted)
    assert (finding["rule"], finding["job"]["kind"], finding["ruled_out"]) == ("failing_vacuum", "reindex", [])
    assert "invalid page in block 2" in agreed_verdict(console, table, finding)["detail"]
    assert counter(pg, "t", "autovacuum_count") == 0

    assert apply_fix(console, finding)["state"] == "succeeded"
    until(lambda: counter(pg, "t", "autovacuum_count") and counter(pg, "t", "dead_tuples") == 0)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_on_stock_a_failure_that_is_sampled_is_not_blamed_on_a_lock(new_pg, new_console):
    pg = new_pg("stock")
    damage_an_index(pg, ", autovacuum_vacuum_cost_delay = 20, autovacuum_vacuum_cost_limit = 1")
    console = new_console(pg).ready()
    finding = console.finding("failing_vacuum", "t")
    assert (finding["severity"], finding["job"]["kind"]) == ("critical", "vacuum")
    assert "ends in an error or is cancelled" in finding["evidence"][0]
    assert "repeatedly_cancelled" not in [other["rule"] for other in console.findings()]

    job = apply_fix(console, finding)
    assert job["state"] == "failed"
    assert "invalid page" in job["reason"]["detail"]
    quoted = console.finding("failing_vacuum", "t", lambda finding: "invalid page" in finding["evidence"][0])
    assert quoted["job"]["kind"] == "reindex"


@pytest.mark.parametrize("repair", ["the fix", "REINDEX and VACUUM"])
@pytest.mark.long
def test_damage_stays_a_finding_after_a_vacuum_without_index_cleanup_has_left_the_table_not_due(
    repair, new_pg, new_console
):
    pg = new_pg("stock", autovacuum_naptime="1h")
    damage_an_index(pg)
    pg.sql("ANALYZE t", "VACUUM (INDEX_CLEANUP OFF) t")
    console = new_console(pg).ready()
    table = console.table("t")
    assert counter(pg, "t", "dead_tuples") == 0
    assert console.run_job(table, index_cleanup="on")["state"] == "failed"

    finding = finding_on(console, table)
    assert (finding["rule"], finding["severity"]) == ("failing_vacuum", "critical")
    assert "invalid page in block 2" in agreed_verdict(console, table, finding, waits_for_vacuum=False)["detail"]
    assert "due" not in " ".join(finding["evidence"])
    if repair == "the fix":
        assert apply_fix(console, finding)["state"] == "succeeded"
    else:
        pg.sql("REINDEX TABLE t", "VACUUM t")
    wait_until_gone(console, finding)
