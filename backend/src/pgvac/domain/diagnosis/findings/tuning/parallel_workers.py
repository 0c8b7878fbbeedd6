"""Finds a table whose autovacuum would be at least a fifth shorter with parallel workers.

Its last autovacuum ran alone for five autovacuum_naptime intervals, and spent half of that on two or more large
indexes. It must have been awake half of the time, since autovacuum's workers share one cost limit.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, JobFix, SettingsFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.runs.parallel_gain import seconds_on_indexes
from pgvac.domain.runs.worker_plan import MAX_WORKERS_SETTING, WORKERS_RELOPTION, plan_job_workers, plan_workers
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import duration, plural

_UP_TO_FOUR_WORKERS = VacuumOptions(max_parallel_maintenance_workers=4)


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tunable_tables:
        table, run = facts.table, facts.last_autovacuum
        if run is None or run.seconds < server.persistent_after_s or len(run.lanes) > 1:
            continue
        index_s = seconds_on_indexes(run)
        workers, _heap_workers = plan_job_workers(table, _UP_TO_FOUR_WORKERS, facts.reading)
        if not workers or index_s < run.seconds / 2 or (run.asleep_fraction or 0) > 0.5:
            continue
        autovacuum_plan = plan_workers(table, table.reloptions, facts.reading)
        if autovacuum_plan and autovacuum_plan.planned:
            continue
        # One index cannot be split between processes, so the largest one limits the gain.
        largest_fraction = max(index.size_bytes or 0 for index in table.indexes) / max(facts.index_bytes, 1)
        # Autovacuum's workers cannot shorten its sleep. Those of a manual vacuum can.
        sleep_fraction = (run.asleep_fraction or 0) if autovacuum_plan else 0
        saved_s = index_s * (1 - max(largest_fraction, 1 / (workers + 1), sleep_fraction))
        if saved_s < run.seconds / 5:
            continue
        remedy: JobFix | SettingsFix | Edits
        if autovacuum_plan is None:
            fix = "Autovacuum cannot use parallel workers on this server. Run a parallel VACUUM at a quiet time."
            remedy = JobFix("vacuum", parallel=workers, only=needs_only(table, server.capabilities.version_num))
        elif autovacuum_plan.caps[0].name == MAX_WORKERS_SETTING:
            fix, remedy = f"Raise {MAX_WORKERS_SETTING} to {workers}.", SettingsFix({MAX_WORKERS_SETTING: str(workers)})
        else:
            fix = f"Reset the table's {WORKERS_RELOPTION}, so that it can have workers."
            remedy = {WORKERS_RELOPTION: None}
        yield table_finding(
            facts,
            "parallel_workers",
            "advice",
            title=f"Vacuum of {facts.label} would be faster with parallel workers",
            evidence=[
                f"The last autovacuum took {duration(run.seconds)},"
                f" and spent {duration(index_s)} of that on {len(table.indexes)} indexes, one after another."
            ],
            consequence=f"With {plural(workers, 'parallel worker')} and idle CPU cores,"
            f" it could take as little as {duration(run.seconds - saved_s)}.",
            fix=fix,
            remedy=remedy,
            toast_prefix=False,
            weight=saved_s,
        )
