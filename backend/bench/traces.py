"""A trace is everything that the console read of one real vacuum, so that the estimator can be run on it again."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from pgvac.domain.runs.estimate.inputs import VacuumInputs, inputs_for
from pgvac.domain.runs.estimate.pace import Precedent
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

    def inputs(self, run: Run | None = None) -> VacuumInputs:
        pages = run.progress.counters.heap_blocks_total if run else None
        return inputs_for(
            self.table, self.reading, self.capabilities, automatic=self.automatic, job=self.job, pages=pages
        )

    def replay(self, precedent: Precedent | None = None) -> Iterator[Run]:
        previous: Run | None = None
        for sample in self.samples:
            [run], _ = apply_sample([previous] if previous else [], sample, None, lambda _: self.name)
            previous = with_forecast(run, previous, self.inputs(run), precedent or Precedent(), 1)
            yield previous


_JSON = TypeAdapter(Trace)


def save(trace: Trace, folder: Path) -> None:
    (folder / f"{trace.name}.json.gz").write_bytes(gzip.compress(_JSON.dump_json(trace), mtime=0))


def load(folder: Path) -> list[Trace]:
    return [_JSON.validate_json(gzip.decompress(file.read_bytes())) for file in sorted(folder.glob("*.json.gz"))]
