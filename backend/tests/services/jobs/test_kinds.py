"""The rules of each job kind that need no server."""

from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import pytest

from pgvac.domain.jobs.jobs import JobKind, StepAttempt
from pgvac.domain.problems import Invalid
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.monitored.probes.jobs.affected_relations import AffectedRelation
from pgvac.monitored.probes.jobs.indexes import CatalogIndex
from pgvac.services.jobs.kinds import checked_handler, handler_for
from pgvac.services.jobs.kinds.reindex import left_behind, was_rebuilt
from tests.support.values import START, at

ATTEMPT = StepAttempt(1, START, START, sent_at=at(10), files=(50,), index_oid=1, other_indexes=(2,))
BEFORE, AFTER, FUTURE = at(9), at(11), at(21)
UNTOUCHED = AffectedRelation(
    oid=1,
    database="app",
    name="s.t",
    toast="pg_toast.t1",
    toast_oid=2,
    xid_age=100,
    toast_xid_age=100,
    filenode=50,
    read_at=at(20),
    analyzed_at=BEFORE,
    vacuumed_at=BEFORE,
    toast_vacuumed_at=None,
)


def checked(kind="vacuum", major=18, patched=True, **options):
    capabilities = SimpleNamespace(version_num=major * 10_000, parallel_heap=patched)
    return checked_handler(kind, VacuumOptions(**options), capabilities)


@pytest.mark.parametrize("kind", get_args(JobKind))
def test_every_kind_has_a_handler_that_takes_only_real_options(kind):
    assert set(checked(kind).option_names) <= set(vars(VacuumOptions()))


@pytest.mark.parametrize(
    ("arguments", "option", "words"),
    [
        ({"kind": "analyze", "freeze": True}, "freeze", "ANALYZE has no option"),
        ({"kind": "analyze", "full": True}, "full", "ANALYZE has no option"),
        ({"kind": "reindex", "cost_limit": 1}, "cost_limit", "REINDEX has no option"),
        ({"major": 17, "only": True}, "only", "This server has no option"),
        ({"major": 15, "process_main": False}, "process_main", "This server has no option"),
        ({"major": 15, "only_database_stats": True}, "only_database_stats", "This server has no option"),
        ({"patched": False, "parallel_heap": True}, "parallel_heap", "This server has no option"),
        ({"parallel_heap": True, "parallel": 0}, "parallel_heap", "needs workers"),
        ({"buffer_usage_limit_kb": 127}, "buffer_usage_limit_kb", "too small"),
        ({"skip_locked": True, "cancel_autovacuum": True}, "skip_locked", "cannot both"),
        ({"only_database_stats": True, "full": True}, "only_database_stats", "other options"),
        ({"full": True, "parallel": 1}, "parallel", "FULL cannot"),
        ({"full": True, "parallel_heap": True}, "parallel_heap", "FULL cannot"),
        ({"full": True, "disable_page_skipping": True}, "disable_page_skipping", "FULL cannot"),
        ({"full": True, "process_toast": False}, "process_toast", "FULL cannot"),
        ({"full": True, "buffer_usage_limit_kb": 128}, "buffer_usage_limit_kb", "FULL cannot"),
    ],
)
def test_a_refused_option_is_named(arguments, option, words):
    with pytest.raises(Invalid, match=words) as refusal:
        checked(**arguments)
    assert refusal.value.field == ("options", option)


@pytest.mark.parametrize(
    ("arguments", "parallel_heap"),
    [
        ({}, True),
        ({"only": True, "buffer_usage_limit_kb": 128}, True),
        ({"major": 16, "process_main": False, "buffer_usage_limit_kb": 0}, True),
        ({"parallel_heap": False}, False),
        ({"parallel": 0}, None),
        ({"patched": False, "parallel_heap": False}, None),
        ({"full": True, "parallel": 0, "analyze": True, "buffer_usage_limit_kb": 128}, None),
        ({"only_database_stats": True, "parallel_heap": False}, None),
        ({"kind": "analyze"}, None),
    ],
)
def test_accepted_options_have_parallel_heap_on_wherever_it_can_apply(arguments, parallel_heap):
    assert checked(**arguments).options.parallel_heap is parallel_heap


@pytest.mark.parametrize(
    ("arguments", "lock_timeout"),
    [
        ({}, "30000ms"),
        ({"lock_wait_seconds": 1}, "5000ms"),
        ({"lock_wait_seconds": 1, "cancel_autovacuum": True}, "1000ms"),
        ({"full": True}, "500ms"),
        ({"full": True, "cancel_autovacuum": True}, "5000ms"),
        ({"kind": "reindex"}, "600000ms"),
        ({"kind": "reindex", "lock_wait_seconds": 1}, "1000ms"),
    ],
)
def test_every_step_has_a_lock_timeout(arguments, lock_timeout):
    assert f"SET lock_timeout = '{lock_timeout}'" in checked(**arguments).script("t", deadlock_timeout_ms=1000)


def test_a_short_deadlock_timeout_does_not_turn_the_lock_timeout_off():
    assert checked(full=True).settings(deadlock_timeout_ms=1)["lock_timeout"] == "'1ms'"


@pytest.mark.parametrize(
    ("arguments", "program"),
    [
        ({"freeze": True, "parallel": 2}, ["vacuumdb", "--freeze", "--parallel=2", "--skip-locked"]),
        ({"kind": "analyze", "cancel_autovacuum": True}, ["vacuumdb", "--analyze-only"]),
        ({"kind": "reindex"}, ["reindexdb", "--concurrently"]),
        ({"kind": "analyze", "only": True}, None),
        ({"truncate": True}, None),
        ({"only_database_stats": True}, None),
    ],
)
def test_a_shell_command_is_offered_only_if_it_can_do_the_same(arguments, program):
    assert checked(**arguments).shell_program() == program


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["s.t", "pg_toast.t1"]),
        ({"process_toast": False}, ["s.t"]),
        ({"process_main": False}, ["pg_toast.t1"]),
        ({"full": True}, ["s.t"]),
        ({"full": True, "process_main": False}, ["pg_toast.t1"]),
        ({"kind": "analyze"}, ["s.t"]),
    ],
)
def test_the_output_must_name_what_the_options_cover(arguments, expected):
    assert [relation.name for relation in checked(**arguments).expected_relations(UNTOUCHED)] == expected


@pytest.mark.parametrize(
    ("arguments", "changes", "finished"),
    [
        ({}, {"vacuumed_at": AFTER, "toast_vacuumed_at": AFTER}, True),
        ({}, {"vacuumed_at": AFTER}, False),
        ({}, {"vacuumed_at": AFTER, "toast": None}, True),
        ({}, {"toast": None}, False),
        ({}, {"vacuumed_at": FUTURE, "toast": None}, False),
        ({"process_toast": False}, {"vacuumed_at": AFTER}, True),
        ({"process_main": False}, {"toast_vacuumed_at": AFTER}, True),
        ({"analyze": True}, {"vacuumed_at": AFTER, "toast": None}, False),
        ({"kind": "analyze"}, {"analyzed_at": AFTER}, True),
        ({"kind": "analyze"}, {"vacuumed_at": AFTER}, False),
        ({"full": True}, {"filenode": 51}, True),
        ({"full": True}, {"vacuumed_at": AFTER, "toast_vacuumed_at": AFTER}, False),
        ({"full": True, "analyze": True}, {"filenode": 51}, False),
    ],
)
def test_recovery_counts_a_step_as_finished_only_on_evidence(arguments, changes, finished):
    assert checked(**arguments).shows_finished([replace(UNTOUCHED, **changes)], ATTEMPT) is finished


def test_recovery_needs_evidence_for_every_partition_and_at_least_one():
    analyze, analyzed = handler_for("analyze", VacuumOptions()), replace(UNTOUCHED, analyzed_at=AFTER)
    assert not analyze.shows_finished([analyzed, UNTOUCHED], ATTEMPT)
    assert not analyze.shows_finished([], ATTEMPT)


def index(oid, name, valid):
    return CatalogIndex(oid, name, name.encode(), valid, exclusion=False)


@pytest.mark.parametrize(("oid", "valid", "rebuilt"), [(3, True, True), (1, True, False), (3, False, False)])
def test_an_index_was_rebuilt_if_it_is_valid_under_a_new_oid(oid, valid, rebuilt):
    assert was_rebuilt([index(oid, "i", valid), index(2, "other", True)], "i", ATTEMPT) is rebuilt


@pytest.mark.parametrize(
    ("candidate", "dropped"),
    [
        (index(3, "i_ccnew1", False), True),
        (index(1, "i_ccold", False), True),
        (index(2, "older_ccnew", False), False),
        (index(3, "i_ccnew", True), False),
        (index(3, "being_built", False), False),
    ],
)
def test_only_the_invalid_index_that_the_step_made_is_dropped(candidate, dropped):
    assert left_behind([candidate], "i", ATTEMPT) == ([candidate] if dropped else [])
