"""These names have moved to `inputs`."""

from pgvac.domain.runs.estimate.inputs import CostDelay as Throttle
from pgvac.domain.runs.estimate.inputs import inputs_for as shape_of

__all__ = ["Throttle", "shape_of"]
