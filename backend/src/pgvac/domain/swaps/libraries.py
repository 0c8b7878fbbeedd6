"""Whether the new binaries have the extensions, libraries and dictionary files that a cluster uses."""

from collections.abc import Iterator

from pgvac.domain.problems import Reason
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.needs import ClusterNeeds, DatabaseNeeds
from pgvac.domain.swaps.outcome import Obstacle

_INSTALL = "Install it for the new binaries, or remove what uses it."


def _why_elsewhere(cluster: ClusterNeeds, setting: str, default: str) -> str | None:
    return None if cluster.values.get(setting, default) in (default, "") else f"{setting} names other folders"


def check_library(
    cluster: ClusterNeeds, new: Binaries, path: str, user: str, database: str | None = None
) -> Iterator[Obstacle | Reason]:
    name = path.removeprefix("$libdir/").removeprefix(f"{new.library_folder}/").removesuffix(".so")
    if error := new.libraries.get(name):
        detail = f"The new binaries cannot load library {name}, which {user} needs: {error}"
        yield Obstacle("library", detail, "Install it for the new binaries, with its dependencies.", database)
    elif name not in new.libraries:
        elsewhere = _why_elsewhere(cluster, "dynamic_library_path", "$libdir")
        if name.startswith("/") and not (cluster.host and name.startswith(f"{cluster.host.library_folder}/")):
            elsewhere = "it is outside PostgreSQL's folder of libraries"
        if elsewhere:
            detail = f"Library {path}, which {user} needs, was not checked, because {elsewhere}."
            yield Reason(detail, "Check that the new system has it, or install it beside the new binaries.")
        else:
            yield Obstacle("library", f"The new binaries lack library {name}, which {user} needs.", _INSTALL, database)


def check_file(
    cluster: ClusterNeeds, new: Binaries, path: str, user: str, database: str | None = None
) -> Iterator[Obstacle]:
    hint = "Copy the server's file to the new binaries. If a package replaces it, use a copy under another name."
    if not (digest := new.shared_files.get(path)):
        yield Obstacle("library", f"The new binaries lack the file {path}, which {user} reads.", hint, database)
    elif cluster.host and (cluster.host.shared_files.get(path) or digest) != digest:
        yield Obstacle("library", f"The new binaries' {path} differs, so {user} would change.", hint, database)


def check_database(
    cluster: ClusterNeeds, database: str, needs: DatabaseNeeds, new: Binaries
) -> Iterator[Obstacle | Reason]:
    for installed in needs.extensions:
        name, available = installed.name, new.extensions.get(installed.name)
        if available:
            if installed.version not in available.versions and installed.default_version != available.default_version:
                detail = (
                    f"Extension {name} is at version {installed.version}. The new binaries have"
                    f" {available.default_version}, which cannot update from it."
                )
                hint = "Install the same version for the new binaries, or drop the extension and create it afterwards."
                yield Obstacle("extension", detail, hint, database)
        elif elsewhere := _why_elsewhere(cluster, "extension_control_path", "$system"):
            detail = f"Extension {name} was not checked, because {elsewhere}."
            yield Reason(detail, "Check that the new system has it, or install it beside the new binaries.")
        else:
            yield Obstacle("extension", f"The new binaries lack extension {name}.", _INSTALL, database)
    for path, function in needs.libraries.items():
        yield from check_library(cluster, new, path, f"function {function}", database)
    for file, dictionary in needs.text_search_files.items():
        yield from check_file(cluster, new, f"tsearch_data/{file}", f"text search dictionary {dictionary}", database)
