"""A trace is all that the console saw of one real vacuum. The estimator can be run over it again."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.shape import Shape, shape_of
from pgvac.domain.runs.progress import ProgressSample
from pgvac.domain.runs.runs import Run, advance, with_forecast
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import DatabaseReading, Table


@dataclass(frozen=True)
class Trace:
    name: str
    table: Table
    reading: DatabaseReading
    found: Capabilities
    automatic: bool
    job: VacuumOptions | None
    samples: list[ProgressSample]
    seconds: float

    def shape(self, run: Run | None = None) -> Shape:
        pages = run.progress.counters.heap_blocks_total if run else None
        return shape_of(self.table, self.reading, self.found, automatic=self.automatic, job=self.job, pages=pages)

    def replay(self, precedent: Precedent | None = None) -> Iterator[Run]:
        before: Run | None = None
        for sample in self.samples:
            [run], _ = advance([before] if before else [], sample, None, lambda _: self.name)
            before = with_forecast(run, before, self.shape(run), precedent or Precedent(), 1)
            yield before


_JSON = TypeAdapter(Trace)


def save(trace: Trace, folder: Path) -> None:
    (folder / f"{trace.name}.json.gz").write_bytes(gzip.compress(_JSON.dump_json(trace), mtime=0))


def load(folder: Path) -> list[Trace]:
    return [_JSON.validate_json(gzip.decompress(file.read_bytes())) for file in sorted(folder.glob("*.json.gz"))]
