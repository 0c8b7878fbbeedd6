import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import agreed_verdict, counter, finding_on, make_analyze_fail, repair_analyze
from tests.support.waiting import until


@pytest.mark.long
def test_the_offered_job_shows_the_error_of_an_analyze_that_fails_unseen(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    make_analyze_fail(pg, "t")
    console = new_console(pg).ready()
    table = console.table("t")
    # A sample may happen to catch two of the brief attempts.
    finding = finding_on(console, table, lambda finding: finding["rule"] in ("overdue_analyze", "failing_analyze"))
    assert "automatic analyze of table" in finding["missing_evidence"]
    agreed_verdict(console, table, finding, waits_for_vacuum=False)
    assert "division by zero" in apply_fix(console, finding)["reason"]["detail"]
    assert counter(pg, "t", "autoanalyze_count") == 0

    repair_analyze(pg)
    until(lambda: counter(pg, "t", "autoanalyze_count"))
    wait_until_gone(console, finding)
