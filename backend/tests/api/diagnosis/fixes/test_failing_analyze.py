import pytest

from tests.support.fixes import apply_fix
from tests.support.outcomes import agreed_verdict, finding_on, make_analyze_fail, repair_analyze


@pytest.mark.long
def test_an_analyze_that_is_seen_to_start_and_never_counted_is_failing(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    make_analyze_fail(pg, "t", after_s=1)
    console = new_console(pg).ready()
    finding = console.finding("failing_analyze", "t")
    assert agreed_verdict(console, console.table("t"), finding, waits_for_vacuum=False)["kind"] == "failing"
    assert pg.value("SELECT count(*) FROM pg_stats WHERE tablename = 't'") == 0

    pg.sql("ALTER TABLE t SET (autovacuum_enabled = false)")
    repair_analyze(pg)
    assert apply_fix(console, finding)["state"] == "succeeded"
    assert pg.value("SELECT count(*) FROM pg_stats WHERE tablename = 't'") == 1


@pytest.mark.long
def test_an_analyze_that_fails_too_soon_to_be_sampled_gets_its_error_from_the_job(new_pg, new_console):
    pg = new_pg("stock")
    make_analyze_fail(pg, "t", after_s=0)
    console = new_console(pg).ready()
    finding = finding_on(console, console.table("t"))
    assert apply_fix(console, finding)["state"] == "failed"
    named = console.finding("failing_analyze", "t", lambda finding: "in an error: " in finding["evidence"][0])
    assert named["title"] == "ANALYZE of public.t fails"
