from types import SimpleNamespace

import pytest

from pgvac.domain.changes.throttle import (
    CostOverride,
    alternatives,
    as_edits,
    caution,
    predicted_speedup,
    summarize_override,
    why_no_throttle,
)
from pgvac.domain.runs.progress import Cost
from tests.support.values import START, progress, table

PATCHED = SimpleNamespace(live_throttle=True, version_num=180000)


def stock(major):
    return SimpleNamespace(live_throttle=False, version_num=major * 10_000)


def run(ended_at=None, **fields):
    return SimpleNamespace(ended_at=ended_at, progress=progress(**{"cost": Cost(2, 200, "settings")} | fields))


@pytest.mark.parametrize(
    ("vacuum", "capabilities", "extension_database", "words"),
    [
        (run(), PATCHED, "postgres", None),
        (run(ended_at=START), PATCHED, "postgres", "has ended"),
        (run(kind="vacuum_full"), PATCHED, "postgres", "VACUUM FULL"),
        (run(kind="analyze"), PATCHED, "postgres", "ANALYZE"),
        (run(), stock(18), "postgres", "This server cannot"),
        (run(cost=None), PATCHED, "postgres", "This server cannot"),
        (run(cost=Cost(0, 200, "failsafe")), PATCHED, "postgres", "failsafe"),
        (run(), PATCHED, None, "pgvac extension"),
    ],
)
def test_only_a_running_vacuum_on_a_patched_server_changes_speed(vacuum, capabilities, extension_database, words):
    reason = why_no_throttle(vacuum, capabilities, extension_database)
    assert words in reason.detail if words else reason is None


@pytest.mark.parametrize(
    ("override", "is_slower"),
    [
        (CostOverride(2.1, None), True),
        (CostOverride(2, 199), True),
        (CostOverride(2, 200), False),
        (CostOverride(4, 400), False),
        (CostOverride(0, 1), False),
        (CostOverride(None, 199), True),
        (CostOverride(None, None), False),
    ],
)
def test_slowing_an_anti_wraparound_vacuum_gets_a_warning(override, is_slower):
    assert bool(caution(run(started_by="autovacuum_wraparound"), override)) == is_slower
    assert caution(run(started_by="autovacuum"), override) is None


def test_an_autovacuum_follows_the_servers_settings_from_16_unless_its_table_has_its_own():
    def hint(major, **reloptions):
        return alternatives(run(started_by="autovacuum"), stock(major), table(1, "t", reloptions=reloptions))[0].hint

    assert "does not follow a reload" in hint(15)
    assert "within moments" in hint(16)
    assert "does not set itself" in hint(16, autovacuum_vacuum_cost_limit="5")


def test_the_last_alternative_depends_on_who_started_the_vacuum():
    def last(started_by):
        return alternatives(run(started_by=started_by), stock(18), None)[-1].detail

    assert last("manual").startswith("Cancel it")
    assert "may cancel this autovacuum" in last("autovacuum")
    assert "by hand" in last("autovacuum_wraparound")
    assert alternatives(run(mode="failsafe"), stock(18), None) == []


def test_the_audit_row_gives_the_values_or_says_that_the_settings_apply():
    assert as_edits(CostOverride(0.00001, None)) == {"cost_delay_ms": "0.00001", "cost_limit": None}
    assert (
        summarize_override(7, CostOverride(0, None))
        == "Give the vacuum in pid 7 a cost delay of 0 ms and its usual limit"
    )
    assert summarize_override(7, CostOverride(None, None)) == "Let the vacuum in pid 7 follow its cost settings"


@pytest.mark.parametrize(
    ("cost", "asleep", "override", "speedup"),
    [
        (Cost(2, 200, "settings"), 0.8, (0.2, None), 1 / 0.28),
        (Cost(2, 200, "settings"), 0.8, (None, 400), 1 / 0.6),
        (Cost(2, 200, "settings"), 0.8, (4, None), 1 / 1.8),
        (Cost(2, 200, "override"), 0.8, (0, None), 5),
        (Cost(2, 200, "settings"), 1, (0, None), 100),
        (Cost(2, 200, "override"), 0.8, (1, None), None),
        (Cost(2, 2000, "adaptive", "room"), 0.8, (1, None), 1 / 0.6),
        (Cost(2, 2000, "override", "room"), 0.8, (1, None), 1 / 0.6),
        (Cost(2, 200, "settings"), None, (1, None), None),
        (Cost(2, 16, "settings"), 0.8, (None, 32), 1 / 0.6),
        (Cost(2, 15, "settings"), 0.8, (None, 30), None),
        (Cost(0, 200, "settings"), 0, (1, None), None),
    ],
)
def test_a_change_of_speed_scales_only_the_sleep(cost, asleep, override, speedup):
    vacuum = SimpleNamespace(progress=progress(cost=cost), asleep_fraction=asleep)
    assert predicted_speedup(vacuum, CostOverride(*override)) == pytest.approx(speedup)


def test_only_a_fixed_limit_ends_the_adapting_and_gets_a_caution():
    vacuum = SimpleNamespace(progress=progress(cost=Cost(2, 2000, "adaptive", "room")))
    assert "would be fixed" in caution(vacuum, CostOverride(1, 2000)).detail
    assert caution(vacuum, CostOverride(1, None)) is None
