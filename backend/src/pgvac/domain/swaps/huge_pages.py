"""Whether the host's huge pages hold the patched server's larger shared memory."""

import math
from collections.abc import Iterator, Mapping

from pgvac.domain.problems import Reason
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.needs import ClusterNeeds, HostFacts
from pgvac.domain.swaps.outcome import Obstacle
from pgvac.domain.words import plural

_MB = 2**20
_BYTES_FOR_EACH = {
    "shared_buffers": 5,
    "max_connections": 1024,
    "max_worker_processes": 1024,
    "autovacuum_worker_slots": 1024,
    "max_logical_replication_workers": 4096,
    "pgvac.max_runs": 1250,
    "pgvac.max_spans": 68,
}
_DEFAULTS = {"pgvac.max_runs": 4096, "pgvac.max_spans": 65536}
_TRUE = ("on", "true", "yes", "1")


def growth_bytes(values: Mapping[str, str]) -> int:
    """An upper bound on the shared memory that the patches add."""
    counts = _DEFAULTS | {name: int(values[name]) for name in _BYTES_FOR_EACH if values.get(name, "").isdecimal()}
    return 2 * _MB + sum(count * _BYTES_FOR_EACH[name] for name, count in counts.items())


def check_huge_pages(cluster: ClusterNeeds, host: HostFacts, new: Binaries) -> Iterator[Obstacle | Reason]:
    configured = {use.name: use.value.lower() for use in cluster.settings}
    required = configured.get("huge_pages", cluster.values["huge_pages"]) in _TRUE
    in_use = cluster.values.get("huge_pages_status") == "on"
    if not required and not in_use:
        return
    if not (pool := host.huge_pages):
        yield Reason("The host does not say how many huge pages it has.", "Check that it has some to spare.")
        return
    size_bytes = int(cluster.values["shared_memory_size"]) * _MB
    growth = growth_bytes(configured | cluster.values) if new.patched else 0
    needed = math.ceil((size_bytes + growth) / pool.page_bytes)
    available = pool.available + (math.ceil(size_bytes / pool.page_bytes) if in_use else 0)
    if needed > available:
        effect = "They would not start" if required else "They would use ordinary memory, and leave the huge pages idle"
        detail = f"The new binaries need up to {plural(needed, 'huge page')}, and the host has {available:,} for them."
        yield Obstacle("huge_pages", f"{detail} {effect}.", f"Raise vm.nr_hugepages by {needed - available}.")
