from dataclasses import replace

import pytest

from pgvac.domain.jobs.jobs import StepAttempt
from pgvac.store.db import leases
from pgvac.store.jobs import jobs, steps
from tests.support.values import START, STEP, job


def test_after_a_takeover_only_the_new_owner_can_store_an_attempt_or_end_the_job(do, lease):
    """A statement is sent only once its attempt is stored, so this keeps two consoles from both sending it."""
    do(jobs.add, job("j"))
    do(jobs.claim, lease, 1, START)
    do(leases.renew, "first", -1)
    [taken] = do(leases.renew, "second", 60)
    attempted = replace(STEP, state="running", attempt=StepAttempt(41, START, START, START))
    for write in (
        (jobs.set_step, lease, "j", attempted),
        (jobs.finish, lease, "j", ("failed", None), START),
        (jobs.requeue, lease, "j", START),
    ):
        with pytest.raises(leases.LeaseLost):
            do(*write)
    assert (do(jobs.get, "j").state, do(steps.first, "j")) == ("running", STEP)

    do(jobs.set_step, taken, "j", attempted)
    assert do(steps.first, "j") == attempted
