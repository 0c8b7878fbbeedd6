"""Measures how accurate the estimates of a vacuum's end are.

It runs groups of real vacuums on stock and patched binaries, samples them as the console does, and scores the estimator
on those traces. Each group has a server of its own, whose earlier runs the estimator learns from. Without --stock and
--patched, it scores the traces in --traces again.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.estimates import traces
from bench.estimates.cases import GROUPS, cases
from bench.estimates.scores import EstimatedRun, Scores, scores_of
from bench.estimates.workloads import record_cases, record_demo

FLAVOURS = ("patched", "stock")
ALL_GROUPS = (*GROUPS, "demo")
_HEADING = f"{'':44} runs  samples  in range  median error  worst  median width"


def _line(label: str, scores: Scores | None) -> str:
    if not scores:
        return f"{label:44} no run was long enough"
    return (
        f"{label:44} {scores.runs:4} {scores.samples:8} {scores.in_range:9.0%} {scores.median_error:13.1%}"
        f" {scores.worst_factor:5.2f}x {scores.median_width:13.0%}{'' if scores.on_target else '  missed'}"
    )


def _record(group: str, flavour: str, arguments: argparse.Namespace, folder: Path) -> list[EstimatedRun]:
    """Returns the estimates that the demo's own console gave, if that is the group."""
    bindir, prefix = getattr(arguments, flavour), f"{group}-{flavour}-{arguments.seed}-"
    if group == "demo":
        recorded, served = record_demo(bindir, arguments.demo_seconds)
    else:
        chosen = cases(group, flavour, arguments.seed)[: arguments.tables]
        recorded, served = record_cases(bindir, flavour == "patched", chosen, arguments.pgvector), []
    for older in folder.glob(f"{prefix}*.json.gz"):
        older.unlink()
    for number, trace in enumerate(recorded):
        traces.save(replace(trace, name=f"{prefix}{number:02}-{trace.name}"), folder)
    return served


def _report(label: str, recorded: Sequence[traces.Trace], each_run: bool) -> Scores | None:
    replays = traces.replay_in_order(recorded)
    scores = scores_of(replay.estimated for replay in replays)
    print(_line(label, scores), flush=True)
    for replay in replays if each_run else ():
        name = replay.trace.name.split("-", 3)[-1]
        print(_line(f"  {name[:35]} {replay.trace.seconds:.0f} s", scores_of([replay.estimated])))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path)
    parser.add_argument("--patched", type=Path)
    parser.add_argument("--pgvector", type=Path, help="where pgvector for PostgreSQL 18 is installed, for hnsw")
    parser.add_argument("--groups", nargs="+", choices=ALL_GROUPS, default=ALL_GROUPS)
    parser.add_argument("--flavours", nargs="+", choices=FLAVOURS, default=FLAVOURS)
    parser.add_argument("--seed", type=int, default=100, help="the estimator was tuned on seeds below 100")
    parser.add_argument("--tables", type=int, help="record only this many of each group's tables")
    parser.add_argument("--demo-seconds", type=float, default=240)
    parser.add_argument("--traces", type=Path, help="the folder in which the traces are kept")
    parser.add_argument("--each-run", action="store_true", help="also print the figures of each run")
    arguments = parser.parse_args()
    records = any(getattr(arguments, flavour) for flavour in FLAVOURS)
    if not records and not arguments.traces:
        parser.error("give --stock or --patched to record, or --traces to replay")
    if records and "hnsw" in arguments.groups and not arguments.pgvector:
        parser.error("the hnsw group needs --pgvector")

    results = []
    print(_HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.traces or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for group in arguments.groups:
            for flavour in (flavour for flavour in arguments.flavours if getattr(arguments, flavour) or not records):
                served = _record(group, flavour, arguments, folder) if records else []
                recorded = traces.load(folder, f"{group}-{flavour}-{arguments.seed}-")
                results.append(_report(f"{group}, {flavour}", recorded, arguments.each_run))
                if served:
                    results.append(scores_of(served))
                    print(_line(f"{group}, {flavour}, as its console showed them", results[-1]), flush=True)
    sys.exit(None if all(scores and scores.on_target for scores in results) else "A target was missed.")


if __name__ == "__main__":
    main()
