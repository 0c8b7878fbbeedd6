from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.tuning_plan import export
from pgvac.domain.diagnosis.tuning_plan.capacity import Budget
from pgvac.domain.diagnosis.tuning_plan.facts import MemoryShortage
from pgvac.domain.diagnosis.tuning_plan.run_costs import MeasuredRun
from pgvac.domain.problems import Conflict
from pgvac.domain.runs.cost_limits import LimitPeriod
from pgvac.domain.runs.estimate.inputs import CostDelay
from pgvac.domain.runs.runs import RunSettings
from pgvac.domain.runs.waits import SampledTime
from pgvac.domain.tables.tables import MaintenanceCounters
from tests.support.diagnosis_facts import GB, MB, ago, autovacuum, table
from tests.support.plan_facts import TIGHT, active, draft, plan, running_autovacuum, workload

WAITING = {"waiting_count": 2, "waiting_bytes": MB}
DEFAULT_BUDGET = {"autovacuum_vacuum_cost_limit": "200", "autovacuum_vacuum_cost_delay": "2"}
SLOW_TABLE = {"autovacuum_vacuum_cost_delay": "50", "autovacuum_vacuum_cost_limit": "10"}


def kinds(tuning_plan):
    return [step.kind for step in tuning_plan.steps]


def three_busy(**run_fields):
    return [active(table(f"t{n}", oid=n), running=running_autovacuum(**run_fields)) for n in (1, 2, 3)]


def churning(name="t", oid=1, dead_per_second=50, **fields):
    return active(table(name, oid=oid, **fields), workload(dead_per_second))


def test_a_quiet_server_has_no_limit_and_a_new_one_is_not_called_well():
    assert (plan().limit, plan().steps, plan().figures) == ("none", (), ())
    assert plan(watched_s=299).limit == "unmeasured"
    assert plan(watched_s=299).balance.demand_units_per_second is None
    assert plan(watched_s=300).limit == "none"


@pytest.mark.parametrize(
    ("server_fields", "words"),
    [
        ({"standby": True}, "standby"),
        ({"autovacuum": False}, "is off"),
        ({"sees_all_activity": False}, "cannot measure"),
    ],
)
def test_a_server_whose_autovacuum_cannot_be_measured_says_why(server_fields, words):
    tuning_plan = plan(server_fields=server_fields)
    assert tuning_plan.limit == "unmeasured"
    assert words in tuning_plan.summary


@pytest.mark.parametrize("version", [17, 18])
def test_throttled_workers_get_the_default_budget_and_no_more_workers(version):
    tuning_plan = plan(*three_busy(), settings=TIGHT, symptoms=WAITING, version=version)
    [step] = tuning_plan.steps
    assert (tuning_plan.limit, step.disruption, step.settings) == ("cost_budget", "reload", DEFAULT_BUDGET)
    assert "1% of the default" in step.reason
    [figure] = tuning_plan.figures
    assert (figure.without_plan, figure.with_plan) == pytest.approx((1200, 12 + 1188 * 2.1 / 201), rel=0.2)


def test_before_16_a_running_vacuum_is_promised_nothing():
    tuning_plan = plan(*three_busy(), settings=TIGHT, version=15)
    assert (kinds(tuning_plan), tuning_plan.figures) == (["cost_budget"], ())
    assert "keeps the budget" in tuning_plan.notes[0]


@pytest.mark.parametrize(("asleep_fraction", "limit"), [(0.74, "1000"), (0.88, "2000"), (0.99, "2000")])
def test_the_budget_rises_until_a_long_vacuum_works_as_much_as_it_sleeps_but_at_most_tenfold(asleep_fraction, limit):
    [step] = plan(active(table(runs=[autovacuum(36_000, asleep_fraction=asleep_fraction)]))).steps
    assert step.settings == {"autovacuum_vacuum_cost_limit": limit}


def test_a_run_from_before_or_across_a_change_of_the_budget_asks_for_no_other():
    old = RunSettings(64 * MB, CostDelay(20, 20))
    ended = autovacuum(900, asleep_fraction=0.99, ended_s_ago=100, allowance=old)
    tables = active(table(runs=[ended])), active(table(oid=2), running=running_autovacuum(allowance=old))
    tuning_plan = plan(*tables, changed_at=ago(10), symptoms=WAITING)
    assert (tuning_plan.steps, tuning_plan.slow_vacuums) == ((), ())


@pytest.mark.parametrize(
    ("version", "settings", "disruption", "values"),
    [
        (17, {}, "restart", {"autovacuum_max_workers": "4"}),
        (18, {}, "reload", {"autovacuum_max_workers": "4"}),
        (
            18,
            {"autovacuum_worker_slots": 3},
            "restart",
            {"autovacuum_max_workers": "4", "autovacuum_worker_slots": "4"},
        ),
    ],
)
def test_workers_that_are_awake_get_one_more_for_small_waiting_tables(version, settings, disruption, values):
    drafted = draft(*three_busy(asleep_fraction=0.1), symptoms=WAITING, version=version, settings=settings)
    [step] = drafted.plan.steps
    assert (drafted.plan.limit, step.disruption, step.settings) == ("workers", disruption, values)
    assert bool(drafted.choose(None)) == (disruption == "reload")


def test_tables_that_wait_behind_short_vacuums_which_fill_the_budget_get_budget_and_no_workers():
    tables = [churning(f"t{n}", oid=n, dead_per_second=500) for n in range(1, 9)]
    tuning_plan = plan(*tables, settings=TIGHT, symptoms=WAITING)
    assert (kinds(tuning_plan)[0], "workers" in kinds(tuning_plan)) == ("cost_budget", False)


def test_large_tables_that_wait_behind_the_disks_get_no_step():
    on_disks = SampledTime({"io": 50, "work": 10})
    tuning_plan = plan(*three_busy(asleep_fraction=0, spent=on_disks), symptoms=WAITING | {"waiting_bytes": 9 * GB})
    assert (tuning_plan.limit, tuning_plan.steps) == ("disks", ())


def test_a_table_that_its_own_cost_settings_slow_returns_to_the_servers_budget():
    slow = active(table(reloptions=SLOW_TABLE), running=running_autovacuum())
    [step] = plan(slow).steps
    assert step.tables[0].reloptions == dict.fromkeys(SLOW_TABLE)
    enforced = plan(replace(slow, enforced_options=frozenset(SLOW_TABLE)))
    assert enforced.steps == ()
    assert "outside the shared budget: public.t" in enforced.notes[0]


def test_memory_is_the_diagnosis_own_recommendation():
    memory = MemoryShortage({"autovacuum_work_mem": "262144"}, "It does not fit.", "One pass.")
    tuning_plan = plan(symptoms={"memory": memory})
    assert (tuning_plan.limit, tuning_plan.steps[0].display_after) == ("memory", {"autovacuum_work_mem": "256MB"})


def test_thresholds_are_lowered_where_that_lowers_the_peak():
    tuning_plan = plan(churning())
    [step] = tuning_plan.steps
    assert (tuning_plan.limit, step.display_after["autovacuum_vacuum_scale_factor"]) == ("thresholds", "0.05")
    peak = tuning_plan.figures[0]
    assert (peak.without_plan, peak.with_plan) == pytest.approx((200_050 + 3000, 51_000 + 3000), rel=0.02)


def test_a_table_that_outpaces_the_naptime_gets_no_step():
    tuning_plan = plan(churning(dead_per_second=20_000), settings={"autovacuum_vacuum_cost_delay": 0})
    assert (tuning_plan.limit, tuning_plan.steps) == ("naptime", ())


def test_a_held_horizon_is_the_limit_and_its_tables_get_no_step():
    held = churning()
    tuning_plan = plan(held, settings=TIGHT, symptoms={"held_table_ids": (held.id,)})
    assert (tuning_plan.limit, tuning_plan.steps) == ("horizon", ())


@pytest.mark.parametrize(("peak", "has_step"), [(600_000, True), (620_000, False)])
def test_a_peak_that_the_threshold_does_not_explain_is_not_promised_away(peak, has_step):
    tuning_plan = plan(active(table(), workload(50, peak_dead_rows=peak)))
    assert (bool(tuning_plan.steps), bool(tuning_plan.notes)) == (has_step, not has_step)


def test_the_budget_comes_first_and_covers_the_extra_vacuums_and_a_restart_comes_last():
    tables = [churning(f"t{n}", oid=n, dead_per_second=150) for n in range(1, 9)]
    tuning_plan = plan(*tables, settings=TIGHT)
    assert kinds(tuning_plan) == ["cost_budget", *["dead_row_threshold"] * 8]
    assert tuning_plan.balance.budget_fraction > 1 > tuning_plan.planned_balance.budget_fraction
    assert not any("cost" in name for step in tuning_plan.steps[1:] for name in step.display_after)
    awake = active(table(oid=9), running=running_autovacuum(asleep_fraction=0))
    assert kinds(plan(churning(), awake, symptoms=WAITING, version=17)) == ["dead_row_threshold", "workers"]


def test_partitions_and_tenants_each_make_one_step():
    root = table("events", oid=99, kind="partitioned").table
    partitions = [active(table(f"events_{n}", oid=n), workload(50), root=root) for n in range(1, 26)]
    tenants = [active(table("users", oid=30 + n, schema=f"s{n}"), workload(50), tenants=3) for n in range(3)]
    namesakes = [active(table("log", oid=40 + n, schema=f"s{n}"), workload(50), tenants=2) for n in range(2)]
    drafted = draft(*partitions, *tenants, *namesakes)
    assert [(step.group.label, step.table_count, len(step.tables)) for step in drafted.plan.steps if step.group] == [
        ("the partitions of public.events", 25, 20),
        ("users in the tenant schemas", 3, 3),
        ("s0.log", 1, 1),
        ("s1.log", 1, 1),
    ]
    assert len(export.table_changes(drafted.steps)) == 30


def test_a_step_that_has_gone_cannot_be_chosen():
    with pytest.raises(Conflict, match="no step"):
        draft(churning()).choose(["cost_budget"])


def test_a_table_and_its_toast_relation_make_one_change_that_sets_no_cost_option():
    main = active(table(reloptions=SLOW_TABLE), running=running_autovacuum())
    toast = table(oid=2, kind="toast", parent=main.facts.table.ref, main_table_reloptions=SLOW_TABLE)
    [change] = export.table_changes(draft(main, active(toast, workload(5))).steps)
    lowered = {"toast.autovacuum_vacuum_scale_factor": "0.05", "toast.autovacuum_vacuum_threshold": "1000"}
    assert change.edits == dict.fromkeys(SLOW_TABLE) | lowered


def test_cost_settings_that_a_toast_relation_inherits_are_reset_on_its_table():
    toast = table(oid=2, kind="toast", parent=table().table.ref, main_table_reloptions=SLOW_TABLE)
    [change] = export.table_changes(draft(active(toast, running=running_autovacuum())).steps)
    assert change.edits == dict.fromkeys(SLOW_TABLE)


@pytest.mark.parametrize(
    ("interval_s", "manual_s_ago", "auto_s_ago", "is_left_out"),
    [
        (600, 300, 50_000, True),
        (600, 1300, 50_000, False),  # The schedule has stopped.
        (600, 300, 100, False),
        (4000, 300, 4300, False),  # One manual vacuum came among autovacuum's.
    ],
)
def test_no_peak_is_promised_away_that_manual_vacuums_prevent(interval_s, manual_s_ago, auto_s_ago, is_left_out):
    facts = table(vacuums=MaintenanceCounters(ago(manual_s_ago), ago(auto_s_ago), 9, 1))
    tuning_plan = plan(active(facts, workload(50, vacuums_per_second=1 / interval_s)))
    assert kinds(tuning_plan) == ([] if is_left_out else ["dead_row_threshold"])
    assert (tuning_plan.balance.demand_units_per_second == 0) == is_left_out
    assert any("Manual vacuums reach public.t" in note for note in tuning_plan.notes) == is_left_out


def test_an_adaptive_limit_is_offered_beside_a_larger_budget_and_applied_only_if_chosen():
    drafted = draft(*three_busy(), settings=TIGHT | {"pgvac.adaptive_cost_limit": 0})
    budget, adaptive = drafted.plan.steps
    assert (adaptive.kind, adaptive.settings) == ("adaptive_limit", {"pgvac.adaptive_cost_limit": "2000"})
    assert "writes of up to 391 MB a second" in adaptive.effect
    assert [step.shown for step in drafted.choose(None)] == [budget]
    assert [figure.name for figure in drafted.plan.figures] == ["running_vacuums_seconds"]
    assert drafted.promises(drafted.choose([budget.id, adaptive.id])) == []


@pytest.mark.parametrize("limits", [(20, 20), (200, 200), (20, 200), (2000, 20)])
def test_an_adaptive_limit_does_not_hide_what_a_vacuum_costs(limits):
    budget, awake_per_unit_s, units = Budget(20, 20), 1e-5, 50_000
    sleeps_s = [units * Budget(limit, budget.delay_ms).sleep_per_unit_s for limit in limits]
    first_s, second_s = (sleep_s + units * awake_per_unit_s for sleep_s in sleeps_s)
    seconds = first_s + second_s
    periods = LimitPeriod(0, first_s, limits[0], "room"), LimitPeriod(first_s, seconds, limits[1], "room")
    measured = MeasuredRun(autovacuum(seconds, cost_limits=periods), seconds, sum(sleeps_s) / seconds, budget, 1)
    assert measured.work.units == pytest.approx(2 * units, rel=0.02)


def test_the_plan_says_that_it_does_not_count_on_an_adaptive_limit():
    adaptive = plan(*three_busy(), settings=TIGHT | {"pgvac.adaptive_cost_limit": 500})
    assert adaptive.summary == "The cost budget limits autovacuum whenever the server is busy."
    assert any("rises as far as 500" in sentence for sentence in adaptive.evidence)


def test_an_adaptive_limit_is_not_offered_where_it_is_set_or_nothing_sleeps_too_much():
    assert kinds(plan(*three_busy(), settings=TIGHT | {"pgvac.adaptive_cost_limit": 500})) == ["cost_budget"]
    assert kinds(plan(settings={"pgvac.adaptive_cost_limit": 0})) == []
