"""Works out which monitored servers replicate from which.

Addresses are no evidence, since NAT, poolers and managed services change them. A link joins a standby or subscription
to an upstream server, on the strongest of these that fits:

- `connection`: a walsender there has the same slot, or with no slot the same application_name. It started at the same
  moment as the receiver, and their WAL positions agree.
- `name`: only the name fits, as when the receiver is not connected.
- `cluster`: a standby has a primary's system identifier. So has a clone of that primary, or a promoted standby.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.replication.endpoints import Endpoints, Receiver, Sender, positions_conflict

LinkEvidence = Literal["connection", "name", "cluster"]
_MAX_START_GAP_S = 2.0
# A younger connection may be missing from the other server's sample, or belong to a consumer that keeps failing.
_ESTABLISHED_AFTER_S = 30.0


@dataclass(frozen=True)
class ServerRef:
    id: str
    name: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Instance:
    """A running PostgreSQL instance."""

    servers: tuple[ServerRef, ...]
    """It has several if it is monitored more than once. The first is the one to read and to act on."""
    system_identifier: str | None
    started_at: datetime
    clock_ahead_s: float
    readable: bool
    """False if `endpoints` are only the last that pgvac could read."""
    allows_actions: bool
    endpoints: Endpoints

    @property
    def server(self) -> ServerRef:
        return self.servers[0]

    def is_monitored_as(self, server_id: str) -> bool:
        return any(server.id == server_id for server in self.servers)


@dataclass(frozen=True)
class Link:
    upstream: Instance
    downstream: Instance
    receiver: Receiver
    evidence: LinkEvidence
    sender_pids: tuple[int, ...] = ()
    """The walsenders that may serve the receiver. Standbys with one name that connected together have several."""
    unrivalled: bool = False
    """True if no other monitored server fits either end as well."""

    @property
    def certain(self) -> bool:
        return self.evidence == "connection" and self.unrivalled


def merge_duplicates(instances: Iterable[Instance]) -> list[Instance]:
    """Servers whose postmaster started in the same microsecond are one instance."""
    by_start = defaultdict(list)
    for instance in sorted(instances, key=lambda each: (not each.readable, not each.allows_actions, each.server.name)):
        by_start[instance.started_at].append(instance)
    return [replace(same[0], servers=tuple(each.server for each in same)) for same in by_start.values()]


def _has_name_of(sender: Sender, receiver: Receiver) -> bool:
    if (sender.logical, sender.slot_name) != (receiver.logical, receiver.slot_name):
        return False
    if receiver.slot_name:
        return True
    # PgBouncer can add " - " and the client's address to the name.
    name = receiver.application
    return receiver.started_at is not None and (name is None or name in (sender.application, _without_host(sender)))


def _without_host(sender: Sender) -> str:
    return sender.application.rpartition(" - ")[0]


def _started_together(sender: Sender, receiver: Receiver, upstream_ahead_s: float) -> bool:
    if sender.started_at is None or receiver.started_at is None:
        return False
    gap_s = (sender.started_at - receiver.started_at).total_seconds()
    # Clocks drift, so when the connection was made they may have differed by anything up to what they do now.
    return min(upstream_ahead_s, 0) - _MAX_START_GAP_S <= gap_s <= max(upstream_ahead_s, 0) + _MAX_START_GAP_S


def _is_established(started_at: datetime | None, instance: Instance) -> bool:
    return started_at is not None and (instance.endpoints.at - started_at).total_seconds() > _ESTABLISHED_AFTER_S


def _may_serve(upstream: Instance, downstream: Instance, receiver: Receiver) -> bool:
    if receiver.logical:
        return receiver.slot_name in upstream.endpoints.logical_slots
    identifiers = {upstream.system_identifier, downstream.system_identifier} - {None}
    has_slot = receiver.slot_name is None or receiver.slot_name in upstream.endpoints.physical_slots
    return upstream is not downstream and len(identifiers) < 2 and has_slot


def _link_to(upstream: Instance, downstream: Instance, receiver: Receiver) -> Link | None:
    named = [sender for sender in upstream.endpoints.senders if _has_name_of(sender, receiver)]
    senders = [sender for sender in named if not positions_conflict(sender.positions, receiver.positions)]
    ahead_s = upstream.clock_ahead_s - downstream.clock_ahead_s
    if connected := [sender for sender in senders if _started_together(sender, receiver, ahead_s)]:
        return Link(upstream, downstream, receiver, "connection", tuple(sender.pid for sender in connected))
    if not senders and (named or receiver.slot_name is None):
        return None
    if senders:
        only_one_end = receiver.started_at is None and all(_is_established(s.started_at, upstream) for s in senders)
    else:
        only_one_end = _is_established(receiver.started_at, downstream)
    if only_one_end and upstream.readable and downstream.readable:
        return None
    return Link(upstream, downstream, receiver, "name", tuple(sender.pid for sender in senders))


_Claim = tuple[Instance, int | str | None]
"""A walsender of an instance by its pid, or an inactive slot by its name."""


def _claims(links: Iterable[Link]) -> frozenset[_Claim]:
    return frozenset((link.upstream, end) for link in links for end in link.sender_pids or [link.receiver.slot_name])


def _without(links: Iterable[Link], taken: frozenset[_Claim]) -> list[Link]:
    return [
        replace(link, sender_pids=tuple(pid for pid in link.sender_pids if (link.upstream, pid) not in taken))
        for link in links
        if not _claims([link]) <= taken
    ]


def _narrow(choices: Sequence[list[Link]]) -> list[list[Link]]:
    """Each item has one receiver's links. Walsenders that some receivers need between them are taken from the rest."""
    counts = Counter(map(_claims, choices))
    needed = {claims for claims, count in counts.items() if count >= len(claims)}
    taken = frozenset().union(*needed)
    narrowed = [links if _claims(links) in needed else _without(links, taken) or links for links in choices]
    return narrowed if narrowed == choices else _narrow(narrowed)


def _judged(choices: Sequence[list[Link]]) -> Iterator[Link]:
    claimants = Counter(claim for links in choices for claim in _claims(links))
    for links in choices:
        claims = _claims(links)
        enough_for_all = all(claimants[claim] <= len(claims) for claim in claims)
        yield from (replace(link, unrivalled=len(links) == 1 and enough_for_all) for link in links)


def _cluster_links(instances: Sequence[Instance], standby: Instance, receiver: Receiver) -> Iterator[Link]:
    for primary in instances:
        is_same_cluster = standby.system_identifier and primary.system_identifier == standby.system_identifier
        if is_same_cluster and not primary.endpoints.in_recovery:
            yield Link(primary, standby, receiver, "cluster")


def find_links(instances: Sequence[Instance]) -> list[Link]:
    """`instances` have had their duplicates merged. A receiver has several links if several servers fit it as well."""
    by_connection, by_name = [], []
    for downstream in instances:
        for receiver in downstream.endpoints.receivers:
            upstreams = (upstream for upstream in instances if _may_serve(upstream, downstream, receiver))
            fitting = [link for upstream in upstreams if (link := _link_to(upstream, downstream, receiver))]
            if connected := [link for link in fitting if link.evidence == "connection"]:
                by_connection.append(connected)
            elif fitting:
                by_name.append(fitting)
    links = list(_judged(_narrow(by_connection)))
    # A walsender that surely has its receiver is no evidence for another, such as a clone with the same slot name.
    sharers = Counter(_claims([link]) for link in links if link.certain)
    taken = frozenset().union(*(claims for claims, count in sharers.items() if count == len(claims)))
    links += _judged([_without(choice, taken) for choice in by_name])

    linked_standbys = {link.downstream for link in links if not link.receiver.logical}
    for instance in instances:
        for receiver in instance.endpoints.receivers:
            if not receiver.logical and instance not in linked_standbys:
                links += _cluster_links(instances, instance, receiver)
    return links
