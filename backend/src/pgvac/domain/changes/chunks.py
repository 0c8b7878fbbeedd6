"""What a change to a TimescaleDB hypertable does to its chunks.

TimescaleDB copies every SET and RESET to every chunk, even with ONLY, over any value that the chunk had of its own.
A new chunk starts with its hypertable's options, except those of TOAST.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pgvac.domain.changes.changes import Change, ChunkChange
from pgvac.domain.settings.reloptions import Edits, only_differences, without_toast
from pgvac.domain.tables.tables import TableRef
from pgvac.domain.words import plural

_MOST_NAMED = 3


@dataclass(frozen=True)
class Chunk:
    ref: TableRef
    raw_name: tuple[bytes, bytes]
    options: dict[str, str]
    has_toast: bool

    def fitting(self, edits: Edits) -> Edits:
        return edits if self.has_toast else without_toast(edits)


def chunk_changes(
    chunks: Iterable[Chunk], before: Edits, after: Edits, undone: Change | None
) -> tuple[ChunkChange, ...]:
    """The chunks that differ from their hypertable, before or after it goes from `before` to `after`.

    An undo gives each chunk its old value, unless someone has given it another since.
    """
    recorded = undone.chunks if undone else ()
    by_id = {chunk.table.id: chunk for chunk in recorded}
    by_name = {(chunk.table.schema, chunk.table.name): chunk for chunk in recorded}
    differing = []
    for chunk in chunks:
        found = {name: chunk.options.get(name) for name in chunk.fitting(after)}
        wanted = {name: after[name] for name in found}
        if undone:
            own = by_id.get(chunk.ref.id) or by_name.get((chunk.ref.schema, chunk.ref.name))
            old, left = (after | own.before, undone.after | own.after) if own else (after, undone.after)
            edited = only_differences({name: left[name] for name in found}, chunk.options)
            wanted = {name: found[name] if name in edited else old[name] for name in found}
        if any((found[name], wanted[name]) != (before[name], after[name]) for name in found):
            differing.append(ChunkChange(chunk.ref, found, wanted))
    return tuple(differing)


def _own_values(chunk: ChunkChange) -> str:
    values = (f"{name} {'unset' if text is None else '= ' + text}" for name, text in chunk.before.items())
    return f"{chunk.table.name} has {', '.join(values)}"


def notes_on_chunks(hypertable: TableRef, chunks: int, differing: Sequence[ChunkChange], after: Edits) -> list[str]:
    if not (chunks and after):
        return []
    note = f"TimescaleDB also locks and changes the {plural(chunks, 'chunk')} of {hypertable.name}."
    overwritten = [chunk for chunk in differing if chunk.before != chunk.after and chunk.after.items() <= after.items()]
    if not overwritten:
        return [note]
    named = "; ".join(map(_own_values, overwritten[:_MOST_NAMED]))
    more = f"; and {len(overwritten) - _MOST_NAMED:,} more" if len(overwritten) > _MOST_NAMED else ""
    return [f"{note} That overwrites values of their own, which an undo puts back: {named}{more}."]
