"""Lists what would break if a cluster were started with other binaries."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from pgvac.domain.problems import Reason
from pgvac.domain.swaps import builds, libraries
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.huge_pages import check_huge_pages
from pgvac.domain.swaps.locales import check_case_mapping, check_collation
from pgvac.domain.swaps.needs import ClusterNeeds, DatabaseNeeds
from pgvac.domain.swaps.outcome import Obstacle, SwapCheck
from pgvac.domain.swaps.settings import check_setting

_NOT_SUPERUSER = Reason(
    "pg_hba.conf, the configuration files, the build options and huge pages were not checked.",
    "Only a superuser can read them. Connect as one; in the console, that is the action role.",
)
_REVERTING = Reason(
    "The storage parameters, grants and views that only a patched server knows were not checked.",
    "The console's Server screen has a check for reverting to stock, which lists them.",
)


def _results(
    cluster: ClusterNeeds, databases: Mapping[str, DatabaseNeeds | Reason], new: Binaries
) -> Iterator[Obstacle | Reason]:
    yield from builds.check_version(cluster, new)
    if cluster.version_num // 10000 != new.version_num // 10000:
        return
    if "pgvac.features" in cluster.values and not new.patched:
        yield _REVERTING
    if cluster.host:
        yield from builds.check_authentication(cluster.host, new)
        yield from builds.check_options(cluster, cluster.host, new)
        yield from check_huge_pages(cluster, cluster.host, new)
    else:
        yield _NOT_SUPERUSER
    for use in cluster.settings:
        yield from check_setting(use, cluster, new)
    for slot, plugin in cluster.slot_plugins.items():
        yield from libraries.check_library(cluster, new, plugin, f"replication slot {slot}")
    for database, collations in cluster.default_collations.items():
        for collation in collations:
            yield from check_collation(collation, database, new)
    for database, needs in databases.items():
        if isinstance(needs, Reason):
            yield needs
            continue
        yield from libraries.check_database(cluster, database, needs, new)
        yield from check_case_mapping(needs.case_mapping, database, new)
        for collation in needs.collations:
            yield from check_collation(collation, database, new)


def check_swap(
    cluster: ClusterNeeds, databases: Mapping[str, DatabaseNeeds | Reason], new: Binaries, now: datetime
) -> SwapCheck:
    results = dict.fromkeys(_results(cluster, databases, new))
    items = [result for result in results if isinstance(result, Obstacle)]
    unchecked = [result for result in results if isinstance(result, Reason)]
    return SwapCheck(now, cluster.version, new.version, new.patched, not results, items, len(items), unchecked)
