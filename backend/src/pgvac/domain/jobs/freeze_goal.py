"""The emergency plan's job is judged by the server's age, and not by its steps."""

from dataclasses import dataclass

from pgvac.domain.horizon.ages import Ages
from pgvac.domain.problems import Reason


@dataclass(frozen=True)
class FreezeGoal:
    ages_before: Ages
    """The ages of the oldest database when the job was made."""
    ages: Ages | None = None
    """Those ages when the job last checked them, which it does whenever it has run out of steps."""
    reached: bool = False
    holds: tuple[Reason, ...] = ()
    """What kept the age from falling at that check."""

    @property
    def reason(self) -> Reason | None:
        before, ages = self.ages_before, self.ages
        if self.reached and ages:
            pairs = ("XID", before.xid_age, ages.xid_age), ("multixact", before.multixact_age, ages.multixact_age)
            falls = [f"The {name} age fell from {old:,} to {new:,}." for name, old, new in pairs if new < old]
            return Reason(" ".join(falls) or "No database is too old any more.", None)
        if not self.holds:
            return None
        return Reason(f"The age has not fallen far enough. {self.holds[0].detail}", self.holds[0].hint)
