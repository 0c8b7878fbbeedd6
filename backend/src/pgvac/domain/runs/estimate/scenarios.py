"""Lists what the rest of a run may hold where the samples have not shown it yet, with the chance of each."""

from dataclasses import replace
from typing import NamedTuple

from pgvac.domain.runs.estimate.index_effort import GIN_ENTRIES_PER_ROW
from pgvac.domain.runs.estimate.inputs import GRAPH_METHOD, MODELLED_METHODS, IndexInputs, VacuumInputs
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.position import Position
from pgvac.domain.runs.estimate.run_effort import bunched_density, dead_rows_so_far, fraction_read

# The scan can contradict the statistics once it has read this fraction of its pages.
_MIN_FRACTION_READ = 0.1
_NEGLIGIBLE_FRACTION = 0.02
# The chances that the statistics' count of dead rows is wrong, and that a guess without them is.
_CHANCE_MISCOUNTED, _CHANCE_MISGUESSED = 0.1, 0.3
# The statistics lose the rows that die while a vacuum runs, so the next one may find this many times their count.
_UNDERCOUNT_RATIO = 1.3
_CHANCE_BUNCHED_LATER = 0.3
_CHANCE_OTHER_DENSITY = 0.15
_CHANCE_NO_WORKERS = 0.2
_CHANCE_OVERTAKEN = 0.25
_CHANCE_GRAPH = 0.25
# The chance that a pending list has about this fraction of the most distinct keys that it could have.
_PENDING_KEY_CHANCES = {1: 0.3, 1 / 3: 0.2, 1 / 9: 0.2, 1 / 27: 0.2}
# A GIN page holds about this many distinct keys, and a pending list of the default size this many entries.
_GIN_KEYS_PER_PAGE, _MAX_PENDING_KEYS = 60, 200_000
_PENDING_ENTRIES_PER_PAGE = 400


class Scenario(NamedTuple):
    inputs: VacuumInputs
    position: Position
    dead_rows_ahead: float
    chance: float


def _dead_rows_ahead(inputs: VacuumInputs, position: Position) -> tuple[float, float, float]:
    """Returns the likely number, another, and that one's chance. They come from the statistics or from the scan."""
    if not (blocks_ahead := max(inputs.pages - position.counted_to, 0)) or position.scanned >= inputs.pages:
        return 0, 0, 0
    # Without statistics, assume the default autovacuum_vacuum_scale_factor of a fifth.
    total = inputs.rows / 5 if inputs.dead_rows is None else inputs.dead_rows
    evenly_spread = total * blocks_ahead / inputs.pages
    if not inputs.indexes:
        return evenly_spread, evenly_spread, 0
    if not position.counted_to:
        return evenly_spread, evenly_spread / 10, _CHANCE_MISGUESSED if inputs.dead_rows is None else 0
    so_far = dead_rows_so_far(inputs, position)
    by_projection = so_far * blocks_ahead / position.counted_to
    by_statistics = total - so_far
    if inputs.dead_rows is None or by_statistics < -_NEGLIGIBLE_FRACTION * so_far:
        return by_projection, by_projection / 10 if so_far else evenly_spread, _CHANCE_MISGUESSED
    read = fraction_read(inputs, position)
    finds_none = read > _MIN_FRACTION_READ and so_far < _NEGLIGIBLE_FRACTION * read * total
    if finds_none and not position.skipped and not inputs.rolled_back:
        # The scan finds almost none of them, so the xmin horizon is probably held back.
        return by_projection, by_statistics, _CHANCE_BUNCHED_LATER * max(1 - read, _CHANCE_MISCOUNTED)
    other = min(by_projection, total * _UNDERCOUNT_RATIO - so_far)
    return max(by_statistics, 0), other, _CHANCE_MISCOUNTED


def _with_pending_keys(inputs: VacuumInputs, fraction: float) -> VacuumInputs:
    """No view shows a pending list. It costs little if its keys repeat, and a descent of the tree for each if not."""
    new_rows = (inputs.dead_rows or 0) * (0.5 if inputs.updated_fraction is None else inputs.updated_fraction)
    entries = min(new_rows * GIN_ENTRIES_PER_ROW, _MAX_PENDING_KEYS)

    def with_keys(index: IndexInputs) -> IndexInputs:
        tree_pages = max(index.pages - entries / _PENDING_ENTRIES_PER_PAGE, index.pages / 4)
        return replace(index, pending_keys=fraction * min(entries, tree_pages * _GIN_KEYS_PER_PAGE))

    return replace(inputs, indexes=tuple(with_keys(i) if i.has_pending_list else i for i in inputs.indexes))


def scenarios(inputs: VacuumInputs, position: Position, precedent: Precedent, pass_measured: bool) -> list[Scenario]:
    """The first is the likeliest. Each of the others differs from it in one thing."""
    dead_rows, other_dead_rows, chance = _dead_rows_ahead(inputs, position)
    others = [Scenario(inputs, position, other_dead_rows, chance)] if chance and other_dead_rows != dead_rows else []
    if dead_rows and not position.stretches:
        bunched = bunched_density(inputs)
        other_density = 0 if inputs.dead_density > bunched / 2 else bunched
        others.append(Scenario(replace(inputs, dead_density=other_density), position, dead_rows, _CHANCE_OTHER_DENSITY))
    if inputs.index_workers and not inputs.options_known and position.stage == "scan" and not position.rounds:
        others.append(Scenario(replace(inputs, index_workers=0), position, dead_rows, _CHANCE_NO_WORKERS))
    if position.stage == "indexes" and position.indexes_done and position.workers and not position.index_shares:
        # A stock server does not say which indexes are done, and the small ones may have overtaken a large one.
        behind = replace(position, indexes_done=max(position.indexes_done - position.workers - 1, 0))
        others.append(Scenario(inputs, behind, dead_rows, _CHANCE_OVERTAKEN))
    unread_lists = any(index.has_pending_list and not position.index_shares.get(index.oid) for index in inputs.indexes)
    if unread_lists and not position.rounds and position.stage in ("scan", "indexes"):
        others += [
            Scenario(_with_pending_keys(inputs, fraction), position, dead_rows, chance)
            for fraction, chance in _PENDING_KEY_CHANCES.items()
        ]
    method = inputs.extension_method
    if method and method != GRAPH_METHOD and method not in precedent.log_seconds_by_method and not pass_measured:
        # A method that pgvac has never seen may be as slow as the slowest that it knows.
        as_graphs = (i if i.method in MODELLED_METHODS else replace(i, method=GRAPH_METHOD) for i in inputs.indexes)
        others.append(Scenario(replace(inputs, indexes=tuple(as_graphs)), position, dead_rows, _CHANCE_GRAPH))
    likeliest = Scenario(
        inputs, position, dead_rows, 1 / (1 + sum(other.chance / (1 - other.chance) for other in others))
    )
    return [likeliest, *(o._replace(chance=likeliest.chance * o.chance / (1 - o.chance)) for o in others)]
