import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import agreed_verdict, counter, run_check
from tests.support.waiting import until


@pytest.mark.long
def test_a_launcher_that_starts_no_workers_is_a_finding_with_what_was_ruled_out(flavour, new_pg, new_console, tmp_path):
    pg = new_pg(flavour)
    console = new_console(pg).ready()
    launcher = pg.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'autovacuum launcher'")
    with pg.frozen(launcher):
        until(lambda: not pg.value("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'"))
        pg.sql("CREATE TABLE t AS SELECT generate_series(1, 300) AS id", "DELETE FROM t")
        code, report = run_check(pg, tmp_path, "--seconds", "0")
        assert (code, "short_check" in [spot["id"] for spot in report["not_seen"]]) == (0, True)

        table = console.table("t")
        finding = console.finding("overdue_vacuum", "t")
        assert (finding["severity"], finding["table"]["name"]) == ("critical", "t")
        assert "No session or prepared transaction held a conflicting lock" in " ".join(finding["ruled_out"])
        assert "unable to start workers" in finding["missing_evidence"]
        assert agreed_verdict(console, table, finding)["kind"] == "overdue"

        assert apply_fix(console, finding)["state"] == "succeeded"
        assert pg.value("SELECT pg_relation_size('t')") == 0
    wait_until_gone(console, finding)


def test_a_short_check_is_unknown_only_if_a_large_backlog_has_had_no_recent_vacuum(new_pg, tmp_path):
    pg = new_pg("stock", autovacuum_naptime="1h")
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 30000) AS id", "ANALYZE t", "UPDATE t SET id = -id")
    until(lambda: counter(pg, "t", "dead_tuples") >= 30_000)
    code, report = run_check(pg, tmp_path, "--seconds", "0")
    assert (code, report["findings"]) == (3, [])
    assert "too short to see whether autovacuum comes" in report["incomplete"]["detail"]

    pg.sql("VACUUM t", "UPDATE t SET id = -id")
    until(lambda: counter(pg, "t", "dead_tuples") >= 30_000)
    code, report = run_check(pg, tmp_path, "--seconds", "0")
    assert (code, "short_check" in [spot["id"] for spot in report["not_seen"]]) == (0, True)
