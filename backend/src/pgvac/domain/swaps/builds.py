"""Whether the new binaries can open the data directory, and have the features that the running ones have."""

import re
from collections.abc import Iterator

from pgvac.domain.problems import Reason
from pgvac.domain.swaps.binaries import Binaries
from pgvac.domain.swaps.needs import ClusterNeeds, HostFacts
from pgvac.domain.swaps.outcome import Obstacle

# No catalog says whether these are in use. What the other options add is checked where the cluster uses it.
_WITHOUT_OPTION = {
    "libxml": "Writing xml values and calling XML functions would fail.",
    "lz4": "Values and WAL that were compressed with lz4 could not be read.",
    "zstd": "WAL that was compressed with zstd could not be read, nor a backup compressed with it.",
    "icu": "ICU collations would fail.",
    "ssl": "TLS connections would fail, also to other servers.",
    "gssapi": "GSSAPI connections would fail, also to other servers.",
    "systemd": "A systemd unit of Type=notify would time out and stop the server.",
}
_OPTIONAL_METHODS = ("ldap", "gss", "pam", "bsd", "sspi", "cert")
_REBUILD = "Use binaries that were built with the same options, such as pgvac's Debian packages or image."


def _options(configure: str) -> set[str]:
    found = {name: value != "=no" for name, value in re.findall(r"--with-(\w+)(=no\b)?", configure)}
    return {"ssl" if name == "openssl" else name for name, enabled in found.items() if enabled}


def check_version(cluster: ClusterNeeds, new: Binaries) -> Iterator[Obstacle]:
    versions = f"The server runs PostgreSQL {cluster.version}, and the new binaries are {new.version}."
    if cluster.version_num // 10000 != new.version_num // 10000:
        yield Obstacle("version", f"{versions} They would not start.", "Upgrade with pg_upgrade first.")
        return
    if cluster.version_num > new.version_num:
        hint = "Build the patches on the same or a later minor release."
        yield Obstacle("version", f"{versions} The server would lose the later fixes.", hint)
    if cluster.architecture != new.architecture:
        detail = f"The server runs on {cluster.architecture}, and the new binaries are for {new.architecture}."
        yield Obstacle("version", detail, "Build and describe them on the server's architecture.")
    for name, value in new.storage.items():
        if cluster.storage.get(name, value) != value:
            detail = f"The data directory has {name} {cluster.storage[name]}, and the new binaries need {value}."
            yield Obstacle("build_option", f"{detail} They would not start.", _REBUILD)


def check_options(cluster: ClusterNeeds, host: HostFacts, new: Binaries) -> Iterator[Obstacle | Reason]:
    lacking = [name for name in _WITHOUT_OPTION if name not in _options(new.configure)]
    if lacking and not (host.configure and new.configure):
        which = "new" if host.configure else "running"
        detail = f"The {which} binaries do not report their build options."
        yield Reason(detail, f"Check that the swap loses none of these: {', '.join(lacking)}.")
    else:
        for name in (name for name in lacking if name in _options(host.configure)):
            yield Obstacle("build_option", f"The new binaries lack {name}. {_WITHOUT_OPTION[name]}", _REBUILD)
    if host.has_jit and cluster.values["jit"] == "on" and new.libraries.get("llvmjit", "missing"):
        detail = "The new binaries have no working JIT compiler, so costly queries would run without it."
        yield Obstacle("build_option", detail, "Install their JIT package, or set jit = off.")


def check_authentication(host: HostFacts, new: Binaries) -> Iterator[Obstacle]:
    for rule in host.authentication_rules:
        if rule.error:
            detail = f"The server would not start with any binaries, because of {rule.place}: {rule.error}."
            yield Obstacle("authentication", detail, "Correct that line.")
        elif rule.method in _OPTIONAL_METHODS and rule.method not in new.authentication_methods:
            detail = f"The new binaries lack the method {rule.method}, which {rule.place} uses. They would not start."
            yield Obstacle("authentication", detail, _REBUILD)
