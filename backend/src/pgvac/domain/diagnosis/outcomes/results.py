"""The result of checking every table: each cause with the tables that it affects, and the part that is stored."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

from pgvac.domain.diagnosis.finding import MAX_TABLES_LISTED
from pgvac.domain.diagnosis.outcomes.causes import Cause, Recovering, Running, Symptom, TableDetail
from pgvac.domain.diagnosis.outcomes.observations import Observations
from pgvac.domain.diagnosis.verdicts import TableVerdict
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.tables.tables import TableKey

C = TypeVar("C", bound=Cause, covariant=True)


@dataclass(frozen=True)
class GracePeriod:
    """If the cause has gone by the next diagnosis, it still explains this symptom in sweeps up to this time."""

    symptom: Symptom
    until: datetime


@dataclass(frozen=True, kw_only=True)
class Affected(Generic[C]):
    """One cause, with every table that it affects."""

    cause: C
    finding_id: str
    table_ids: tuple[str, ...]
    """The worst comes first."""
    dead_rows: int
    reported: bool
    """It has done enough harm, for long enough, to be a finding."""
    grace: GracePeriod | None


@dataclass(frozen=True, kw_only=True)
class StoredCause:
    id: str
    reported: bool
    """Whether there is a finding with this id."""
    table_ids: tuple[str, ...]
    detail: TableDetail
    verdict: TableVerdict | None
    grace: GracePeriod | None


@dataclass(frozen=True)
class StoredOutcomes:
    causes: tuple[StoredCause, ...] = ()
    """Those with a finding come first."""
    observations: Observations | None = None

    def verdict_of(self, table_id: str) -> TableVerdict | None:
        return next((cause.verdict for cause in self.causes if cause.verdict and table_id in cause.table_ids), None)

    def finding_ids_of(self, table_id: str) -> list[str]:
        return [cause.id for cause in self.causes if cause.reported and table_id in cause.table_ids]

    def cause_of(self, finding_id: str) -> StoredCause | None:
        return next((cause for cause in self.causes if cause.reported and cause.id == finding_id), None)


@dataclass(frozen=True)
class Outcomes:
    affected: Sequence[Affected[Cause]] = ()
    """In the order in which they give a table its verdict."""
    observations: Observations | None = None

    def of(self, kind: type[C]) -> list[Affected[C]]:
        return [each for each in self.affected if isinstance(each.cause, kind)]  # type: ignore[misc]

    @property
    def worst_tables(self) -> set[TableKey]:
        """The tables that findings list, and so need the facts of."""
        listed = (each for each in self.affected if not isinstance(each.cause, Running | Recovering))
        return {TableKey.parse(table_id) for each in listed for table_id in each.table_ids[:MAX_TABLES_LISTED]}

    def stored(self, finding_ids: Container[str], snapshot: ActivitySnapshot) -> StoredOutcomes:
        causes = []
        for each in self.affected:
            reported, verdict = each.finding_id in finding_ids, each.cause.verdict(snapshot)
            causes.append(
                StoredCause(
                    id=each.finding_id,
                    reported=reported,
                    table_ids=each.table_ids,
                    detail=each.cause.detail,
                    verdict=replace(verdict, finding_id=each.finding_id) if verdict and reported else verdict,
                    grace=each.grace,
                )
            )
        return StoredOutcomes(tuple(sorted(causes, key=lambda cause: not cause.reported)), self.observations)
