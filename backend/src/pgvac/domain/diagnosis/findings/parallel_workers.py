"""A serial autovacuum took five rounds or more, mostly awake, and half of that on two or more large indexes.

Workers share one cost budget, so they gain nothing on a vacuum that mostly sleeps.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, JobFix, ServerFacts, SettingsFix, about, alter_system
from pgvac.domain.runs.parallel_gain import seconds_on_indexes
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.runs.worker_plan import SETTING, plan_job_workers, plan_workers
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.words import plural, span


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.tunable:
        table, run = subject.table, subject.last_autovacuum
        if run is None or run.seconds < facts.watch.vitals.patience_s or len(run.lanes) > 1:
            continue
        on_indexes_s = seconds_on_indexes(run)
        options = VacuumOptions(max_parallel_maintenance_workers=4)
        workers, _ = plan_job_workers(table, options, subject.reading)
        if not workers or on_indexes_s < run.seconds / 2 or (run.asleep_share or 0) > 0.5:
            continue
        plan = plan_workers(table, table.reloptions, subject.reading)
        if plan and plan.planned:
            continue
        sizes = [index.size_bytes or 0 for index in table.indexes]
        least_s = run.seconds - on_indexes_s * (1 - max(max(sizes) / max(sum(sizes), 1), 1 / (workers + 1)))
        if least_s > 0.8 * run.seconds:
            continue
        remedy: JobFix | SettingsFix | Edits
        if plan is None:
            fix = "This server's autovacuum cannot have workers. A manual vacuum in a quiet hour can."
            remedy = JobFix("vacuum", parallel=workers, only=needs_only(table, facts.found.version_num))
        elif plan.caps[0].name == SETTING:
            fix, remedy = f"Let autovacuum have {plural(workers, 'worker')}.", alter_system(**{SETTING: workers})
        else:
            fix, remedy = "Let this table have workers.", {"autovacuum_parallel_workers": None}
        yield about(
            subject,
            "parallel_workers",
            "advice",
            title=f"Vacuum of {subject.label} would gain from parallel workers",
            evidence=[
                f"Its last autovacuum took {span(run.seconds)}, "
                f"{span(on_indexes_s)} of it on {len(sizes)} indexes in turn."
            ],
            consequence=f"With {plural(workers, 'worker')} on idle cores, it could take just {span(least_s)}.",
            fix=fix,
            remedy=remedy,
            on_table=True,
            weight=run.seconds - least_s,
        )
