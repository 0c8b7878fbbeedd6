"""Explains why a vacuum will get, or got, fewer parallel workers than its job asked for.

`max_workers` is max_parallel_maintenance_workers. `indexes` counts the table's indexes, and is None for a partitioned
table, whose partitions each have their own.
"""

from pgvac.domain.jobs.jobs import WorkerCounts
from pgvac.domain.problems import Reason
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import plural


def predict_shortfall(table_name: str, options: VacuumOptions, max_workers: int, indexes: int | None) -> str | None:
    if not options.parallel or indexes is None:
        return None

    def will_get(workers: int) -> str:
        return f"will get {f'at most {workers}' if workers else 'none'} of the {options.parallel} workers asked for"

    index_workers = max(indexes - 1, 0)
    if max_workers < options.parallel and (index_workers > max_workers or options.parallel_heap):
        return f"{table_name} {will_get(max_workers)}: max_parallel_maintenance_workers is {max_workers}."
    if index_workers >= options.parallel:
        return None
    cause = f"it has {plural(indexes, 'index', 'indexes')}, and the leader takes one" if indexes else "it has no index"
    if not options.parallel_heap:
        return f"{table_name} {will_get(index_workers)}: {cause}."
    if not indexes:
        return None
    return f"The indexes of {table_name} {will_get(index_workers)}: {cause}. Its heap may get more, if it has the work."


def _why_fewer_planned(planned: int, options: VacuumOptions, max_workers: int, indexes: int | None) -> Reason:
    if indexes is not None and planned >= indexes - 1 and not options.parallel_heap:
        return Reason(
            f"The table has {plural(indexes, 'index', 'indexes')}, and each process takes a whole one, the leader too."
            if indexes
            else "The table has no index for a worker to take.",
            "Only its heap could use more workers, with parallel_heap on a patched server.",
        )
    if planned >= max_workers:
        return Reason(f"max_parallel_maintenance_workers is {max_workers}.", "Raise it for this job or on the server.")
    if options.parallel_heap:
        return Reason(
            f"No phase had work for more than {plural(planned, 'worker')}."
            if planned
            else "No phase had work for a worker.",
            "The heap needs min_parallel_table_scan_size of pages that are not all-visible, and 256 such pages for each"
            " process. The index phase needs a large index for each process.",
        )
    return Reason(
        "Too few indexes had work for a worker.",
        "An index smaller than min_parallel_index_scan_size gets no worker, and VACUUM skips the indexes when there are"
        " few dead rows.",
    )


def count_workers(
    planned: int, launched: int, options: VacuumOptions, max_workers: int, indexes: int | None
) -> WorkerCounts:
    shortfall = None
    if options.parallel and planned < options.parallel:
        shortfall = _why_fewer_planned(planned, options, max_workers, indexes)
    if launched < planned:
        started = f"Only {launched}" if launched else "None"
        detail = f"{started} of the {planned} planned could start: the server had no free background worker."
        shortfall = Reason(
            f"{shortfall.detail} {detail}" if shortfall else detail,
            "Raise max_parallel_workers or max_worker_processes, or run the job when the server is quieter.",
        )
    return WorkerCounts(options.parallel, planned, launched, shortfall)
