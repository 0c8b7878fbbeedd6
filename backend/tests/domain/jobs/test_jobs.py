from dataclasses import replace

import pytest

from pgvac.domain.jobs.jobs import Deadline, overall_state, why_too_late
from pgvac.domain.jobs.shell_commands import shell_command
from tests.support.values import START, STEP, at, job


@pytest.mark.parametrize(
    ("step_states", "expected"),
    [
        (["succeeded"], "succeeded"),
        (["succeeded", "skipped"], "skipped"),
        (["skipped", "failed"], "failed"),
        (["failed", "cancelled"], "cancelled"),
        (["cancelled", "interrupted"], "interrupted"),
    ],
)
def test_a_job_ends_in_the_worst_state_of_its_steps(step_states, expected):
    assert overall_state(step_states) == expected


@pytest.mark.parametrize(("seconds", "too_late"), [(None, False), (9.9, False), (10, True)])
def test_a_step_starts_only_if_it_should_end_before_the_deadline(seconds, too_late):
    step = replace(STEP, predicted_seconds=seconds)
    assert bool(why_too_late(job("j", deadline=Deadline(at(10), "finish")).job, step, START)) == too_late
    assert why_too_late(job("j").job, step, START) is None


def test_a_shell_command_has_a_line_for_each_database():
    steps = [STEP, replace(STEP, index="i"), replace(STEP, database="host=elsewhere")]
    first, second = shell_command(["vacuumdb"], {"lock_timeout": "'5ms'"}, steps).split("\n")
    assert (
        first == """PGOPTIONS='-c lock_timeout=5ms' vacuumdb --verbose --dbname=d '--table="s"."t"' '--index="s"."i"'"""
    )
    assert "--dbname=dbname=" in second
