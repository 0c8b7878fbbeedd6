"""Brings a table's recorded size up to date with a measurement."""

from dataclasses import replace

from pgvac.domain.tables.tables import Table


def resized(table: Table, size_bytes: int | None) -> Table:
    """The pages that it has gained since its last vacuum or ANALYZE are neither all-visible nor all-frozen."""
    if size_bytes is None or size_bytes == table.size_bytes or table.kind == "partitioned":
        return table
    if not table.size_bytes or not size_bytes:
        live_rows = table.counts.live_rows if table.counts and table.statistics == "counted" else None
        return replace(table, size_bytes=size_bytes, rows=live_rows or None, visible_share=None, frozen_share=None)
    growth = size_bytes / table.size_bytes
    return replace(
        table,
        size_bytes=size_bytes,
        rows=table.rows and round(table.rows * growth),
        visible_share=table.visible_share and table.visible_share / max(growth, 1),
        frozen_share=table.frozen_share and table.frozen_share / max(growth, 1),
    )
