"""What a VACUUM (VERBOSE) really did, judged from its messages.

VACUUM reports success even when it skipped the table, sometimes without a word. So success needs
evidence of work, for each partition and TOAST relation too. Messages may be translated; they are
told apart by where in the server they were raised.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pgvac.domain.jobs.jobs import WorkerCounts
from pgvac.domain.problems import Reason
from pgvac.domain.runs.vacuum_options import VacuumOptions

LOCK_NOT_AVAILABLE = "55P03"
_DOES_THE_WORK = ("vacuumlazy.c", "analyze.c", "cluster.c", "repack.c")
_CHECKS_PRIVILEGE = ("vacuum_is_permitted_for_relation", "vacuum_is_relation_owner")
_DECIDES_TO_SKIP = (*_CHECKS_PRIVILEGE, "expand_vacuum_rel", "vacuum_open_relation", "vacuum_rel", "analyze_rel")
_LAUNCHES_WORKERS = ("parallel_vacuum_process_all_indexes", "do_parallel_vacuum_or_cleanup", "lazy_launch_heap_workers")
_QUOTED = re.compile(r'(["«»“「])(.{1,200}?)["«»”」][^"«»”」]*\Z', re.DOTALL)
_NOT_REMOVABLE = re.compile(r"([0-9]+) (?:are dead but not yet removable|dead row versions cannot be removed yet)")
_LOCK_HINT = "Another vacuum or a schema change holds the lock. Try later, or let the job cancel autovacuum."
_MOST_NAMED = 5


@dataclass(frozen=True)
class Expected:
    """A relation that the statement should reach. Messages give its name, with or without the database's."""

    database: str
    name: str
    label: str


@dataclass(frozen=True)
class Notice:
    severity: str
    sqlstate: str
    message: str
    detail: str | None
    hint: str | None
    source_file: str
    source_function: str

    @property
    def text(self) -> str:
        return "\n".join(part.rstrip() for part in (self.message, self.detail, self.hint) if part)


@dataclass(frozen=True)
class VerboseEvidence:
    worked: bool = False
    skip: Notice | None = None
    not_removable: int | None = None
    launch: tuple[int, int] | None = None
    """Workers planned and launched, in the parallel phase that planned most and then got fewest."""

    @property
    def locked_out(self) -> bool:
        return not self.worked and self.skip is not None and self.skip.sqlstate == LOCK_NOT_AVAILABLE


def weigh(evidence: VerboseEvidence, notice: Notice) -> VerboseEvidence:
    if notice.severity == "WARNING" and notice.source_function in _DECIDES_TO_SKIP:
        return replace(evidence, skip=evidence.skip or notice)
    if notice.severity != "INFO":
        return evidence
    if notice.source_function in _LAUNCHES_WORKERS and len(numbers := re.findall(r"[0-9]+", notice.message)) == 2:
        launched, planned = sorted(map(int, numbers))
        launches = [(planned, launched), evidence.launch or (0, 0)]
        return replace(evidence, launch=max(launches, key=lambda launch: (launch[0], -launch[1])))
    if kept := _NOT_REMOVABLE.search(notice.text):
        evidence = replace(evidence, not_removable=(evidence.not_removable or 0) + int(kept[1]))
    return replace(evidence, worked=True) if notice.source_file in _DOES_THE_WORK else evidence


def relation_begun(notice: Notice) -> str | None:
    """The name in the message with which work on a relation begins."""
    found = notice.severity == "INFO" and notice.source_file in _DOES_THE_WORK and _QUOTED.search(notice.message)
    if not found:
        return None
    return found[2].strip() if found[1] == "«" else found[2]  # French pads its quotes.


def _why_incomplete(expected: Sequence[Expected], begun: Collection[str]) -> Reason | None:
    # The server warns of a locked relation only if the statement names it.
    missed = [e.label for e in expected if e.name not in begun and f"{e.database}.{e.name}" not in begun]
    if not missed:
        return None
    more = f" and {len(missed) - _MOST_NAMED} more" if len(missed) > _MOST_NAMED else ""
    return Reason(f"Part of it was skipped, locked or dropped: {', '.join(missed[:_MOST_NAMED])}{more}.", _LOCK_HINT)


def why_skipped(evidence: VerboseEvidence, expected: Sequence[Expected], begun: Collection[str]) -> Reason | None:
    if evidence.skip is None:
        if (incomplete := _why_incomplete(expected, begun)) or evidence.worked:
            return incomplete
        return Reason(
            "The server found nothing to vacuum.",
            "It passes over another session's temporary table and a partitioned table with no partitions.",
        )
    hint = None
    if evidence.skip.sqlstate == LOCK_NOT_AVAILABLE:
        hint = _LOCK_HINT
    elif evidence.skip.source_function in _CHECKS_PRIVILEGE:
        hint = "Give pgvac an action role that owns the table or, from PostgreSQL 17, has pg_maintain."
    lead = "Part of it was skipped" if evidence.worked else "The server skipped it"
    return Reason(f"{lead}: {evidence.skip.message}.", hint)


def _why_fewer_planned(planned: int, allowed: int, indexes: int | None, options: VacuumOptions) -> Reason:
    if indexes is not None and planned >= indexes - 1 and not options.parallel_heap:
        has = f"Each process takes a whole index, the leader too, and the table has {indexes}."
        only_heap = "Only its heap could use more workers, with parallel_heap on a patched server."
        return Reason(has if indexes else "The table has no index for a worker to take.", only_heap)
    if planned >= allowed:
        return Reason(f"max_parallel_maintenance_workers is {allowed}.", "Raise it for this job or on the server.")
    if options.parallel_heap:
        return Reason(
            f"No phase had work for {f'more than {planned}' if planned else 'a worker'}.",
            "The heap counts only pages that are not all-visible: it needs min_parallel_table_scan_size of them, and"
            " 256 for each process. Indexes need a large one for each process.",
        )
    return Reason(
        "Too few indexes had work for a worker.",
        "An index under min_parallel_index_scan_size gets none, and with few dead rows indexes are skipped.",
    )


def workers_of(evidence: VerboseEvidence, options: VacuumOptions, allowed: int, indexes: int | None) -> WorkerCounts:
    """`allowed` is max_parallel_maintenance_workers; `indexes` is None for a partitioned table."""
    planned, launched = evidence.launch or (0, 0)
    asked = options.parallel
    shortfall = _why_fewer_planned(planned, allowed, indexes, options) if asked and planned < asked else None
    if launched < planned:
        started = f"Only {launched}" if launched else "None"
        no_slot = f"{started} of the {planned} planned could start: the server had no free worker slot."
        shortfall = Reason(
            f"{shortfall.detail} {no_slot}" if shortfall else no_slot,
            "Raise max_parallel_workers or max_worker_processes, or run it when the server is quieter.",
        )
    return WorkerCounts(asked, planned, launched, shortfall)
