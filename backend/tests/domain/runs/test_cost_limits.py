from dataclasses import replace
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.runs.cost_limits import MAX_PERIODS, LimitPeriod, condensed, joined
from pgvac.domain.runs.progress import Cost
from pgvac.domain.runs.slowness import _delay_hint
from tests.domain.runs.builders import sampled_run
from tests.support.values import at, progress


def adaptive(limit, reason):
    return replace(progress(statement_started_at=at(0)), cost=Cost(2, limit, "adaptive", reason))


def test_samples_give_a_period_for_each_limit_and_none_for_a_gap_or_an_override():
    override = replace(adaptive(0, None), cost=Cost(0, 200, "override"))
    room, busy = adaptive(2000, "room"), adaptive(200, "sessions_running")
    samples = [(1, room), (2, room), (3, room), (4, busy), (60, busy), (61, busy), (62, override), (63, busy)]
    assert sampled_run(samples).cost_limits == (
        LimitPeriod(1, 3, 2000, "room"),
        LimitPeriod(3, 4, 200, "sessions_running"),
        LimitPeriod(60, 61, 200, "sessions_running"),
        LimitPeriod(62, 63, 200, "sessions_running"),
    )


def test_an_adapting_limit_does_not_restart_the_count_of_sleep():
    assert sampled_run([(n, adaptive(200 * n, "room")) for n in range(1, 6)]).working_s == 4
    hastened = [(n, replace(adaptive(0, None), cost=Cost(1, 200 * n, "override", "room"))) for n in range(1, 6)]
    assert sampled_run(hastened).working_s == 4


@pytest.mark.parametrize(
    ("reason", "ended", "words"),
    [
        ("room", True, "Raise pgvac.adaptive_cost_limit"),
        ("sessions_running", True, "Raise autovacuum_vacuum_cost_limit"),
        ("room", False, "Speed it up"),
        ("standby_lag", False, "rises by itself"),
    ],
)
def test_the_advice_on_a_sleeping_run_goes_by_what_held_its_limit(reason, ended, words):
    asleep = replace(adaptive(200, reason), started_by="autovacuum")
    run = sampled_run([(n, asleep) for n in range(1, 20)])
    assert words in _delay_hint(replace(run, ended_at=at(20) if ended else None))


@given(st.lists(st.tuples(st.floats(0.01, 100), st.integers(1, 10_000)), min_size=1, max_size=9))
def test_condensing_keeps_the_span_and_the_mean_limit(pattern):
    lengths, limits = zip(*pattern * 130, strict=True)
    edges = pairwise([0, *accumulate(lengths)])
    periods = [LimitPeriod(*edge, limit, "room") for edge, limit in zip(edges, limits, strict=True)]
    few = condensed(periods)
    assert (len(few), few[0].from_seconds, few[-1].to_seconds) == (MAX_PERIODS, 0, periods[-1].to_seconds)
    assert sum(each.limit * each.seconds for each in few) == pytest.approx(sum(p.limit * p.seconds for p in periods))


def test_samples_supply_only_what_the_server_has_overwritten():
    sampled = LimitPeriod(0, 10, 200, "standby_lag"), LimitPeriod(10, 20, 900, "room")
    recorded = LimitPeriod(8, 21, 950, "room")
    assert joined([recorded], sampled) == (LimitPeriod(0, 8, 200, "standby_lag"), recorded)
    assert joined([], sampled) == sampled
