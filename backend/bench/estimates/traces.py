"""A trace is everything that the console read of one real vacuum, so that the estimator can be run on it again."""

import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from bench.estimates.scores import EstimatedRun
from pgvac.domain.runs.estimate.forecast import Estimate
from pgvac.domain.runs.estimate.inputs import FreshFacts, VacuumInputs, inputs_for
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.precedent import RUNS_OF_SERVER, RUNS_OF_TABLE, server_precedent, table_precedent
from pgvac.domain.runs.progress import ProgressSample
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.sampling import apply_sample, with_forecast
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.domain.vacuum_options import VacuumOptions


@dataclass(frozen=True)
class Trace:
    name: str
    table: Table
    reading: DatabaseReading
    capabilities: Capabilities
    automatic: bool
    job: VacuumOptions | None
    samples: list[ProgressSample]
    seconds: float
    autovacuums: list[int] | None = None
    """At each sample, this many autovacuum workers shared the cost limit."""
    fresh: FreshFacts | None = None

    @property
    def began_at(self) -> datetime:
        return self.samples[0].at

    def inputs(self, run: Run | None = None) -> VacuumInputs:
        """Without a run, these are the inputs of a preview."""
        if run is None:
            return inputs_for(self.table, self.reading, self.capabilities, automatic=self.automatic, job=self.job)
        return inputs_for(
            self.table,
            self.reading,
            self.capabilities,
            automatic=self.automatic,
            job=self.job,
            pages=run.progress.counters.heap_blocks_total,
            fresh=self.fresh,
            started_at=run.started_at,
        )

    def replay(self, precedent: Precedent | None = None) -> Iterator[Run]:
        previous: Run | None = None
        for sample, autovacuums in zip(self.samples, self.autovacuums or [1] * len(self.samples), strict=True):
            [run], _ = apply_sample([previous] if previous else [], sample, None, lambda _: self.name)
            previous = with_forecast(run, previous, self.inputs(run), precedent or Precedent(), autovacuums)
            yield previous


@dataclass(frozen=True)
class Replay:
    trace: Trace
    precedent: Precedent
    runs: list[Run]
    """The run as of each sample."""

    @property
    def estimated(self) -> EstimatedRun:
        outlooks = ((run.seconds, run.forecast) for run in self.runs)
        estimates = [Estimate(seconds, f.outlook.remaining, f.share) for seconds, f in outlooks if f and f.outlook]
        return EstimatedRun(estimates, self.trace.seconds)


def replay_in_order(traces: Sequence[Trace]) -> list[Replay]:
    """Takes one server's traces. Each gets the precedent of those that had ended when it began, as in the console."""
    replays: list[Replay] = []
    for trace in sorted(traces, key=lambda trace: trace.began_at):
        ended = (replay.runs[-1] for replay in replays if replay.runs[-1].observed_at < trace.began_at)
        earlier = [(run.progress.table, run.forecast) for run in ended if run.forecast]
        of_table = [forecast for key, forecast in earlier if key == trace.table.key]
        of_server = server_precedent([forecast for _, forecast in earlier[-RUNS_OF_SERVER:]])
        precedent = table_precedent(of_table[-RUNS_OF_TABLE:], of_server)
        replays.append(Replay(trace, precedent, list(trace.replay(precedent))))
    return replays


_JSON = TypeAdapter(Trace)


def save(trace: Trace, folder: Path) -> None:
    (folder / f"{trace.name}.json.gz").write_bytes(gzip.compress(_JSON.dump_json(trace), mtime=0))


def load(folder: Path, prefix: str = "") -> list[Trace]:
    files = sorted(folder.glob(f"{prefix}*.json.gz"))
    return [_JSON.validate_json(gzip.decompress(file.read_bytes())) for file in files]
