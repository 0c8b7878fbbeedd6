"""Says how each monitored server is related to the others, for the Fleet screen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal

from pgvac.domain.replication.topology import Instance, Link, ServerRef

RelatedRole = Literal["primary", "upstream_standby", "standby", "publisher", "subscriber", "duplicate", "copy"]
# Many servers with one system identifier were made from one image, which says nothing about any two of them.
_MAX_COPIES = 5
_DUPLICATE = "Both lead to the same running PostgreSQL instance."
_COPY = "Both accept writes and have one system identifier, so one is a clone or a promoted standby of the other."


@dataclass(frozen=True)
class Relation:
    server_id: str
    other: ServerRef
    role: RelatedRole
    """What `other` is to the server. A `duplicate` is the same instance, monitored twice. A `copy` is another primary
    with the same system identifier."""
    certain: bool
    evidence: str
    """Why pgvac relates the two, and what leaves doubt."""


def _evidence(link: Link) -> str:
    receiver, upstream, downstream = link.receiver, link.upstream.server.name, link.downstream.server.name
    who = f"Subscription {receiver.subscription} on {downstream}" if receiver.logical else f"Standby {downstream}"
    how = f"through replication slot {receiver.slot_name}" if receiver.slot_name else "with no replication slot"
    if link.certain:
        text = f"{who} streams from {upstream} {how}."
    elif link.evidence == "connection":
        text = f"{who} may stream from {upstream} {how}, but another monitored server fits the connection as well."
    elif link.evidence == "name":
        name = f"the name of replication slot {receiver.slot_name}" if receiver.slot_name else "a walsender's name"
        state = "its connection cannot be matched" if receiver.started_at else "it is not connected"
        text = f"{who} uses {name} on {upstream}, but {state}."
    else:
        state = "does not stream from it directly" if receiver.started_at else "is not seen to stream from any server"
        text = f"{who} has the system identifier of {upstream}, but {state}."
    unread = [instance.server.name for instance in (link.upstream, link.downstream) if not instance.readable]
    return f"{text} pgvac cannot read {' or '.join(dict.fromkeys(unread))} at present." if unread else text


def _relate(instance: Instance, other: Instance, role: RelatedRole, certain: bool, evidence: str) -> Iterator[Relation]:
    return (Relation(server.id, other.server, role, certain, evidence) for server in instance.servers)


def _of_link(link: Link) -> Iterator[Relation]:
    roles: tuple[RelatedRole, RelatedRole] = ("publisher", "subscriber")
    if not link.receiver.logical:
        roles = ("upstream_standby" if link.upstream.endpoints.in_recovery else "primary", "standby")
    yield from _relate(link.downstream, link.upstream, roles[0], link.certain, _evidence(link))
    yield from _relate(link.upstream, link.downstream, roles[1], link.certain, _evidence(link))


def _copies(instances: Sequence[Instance]) -> Iterator[Relation]:
    primaries = defaultdict(list)
    for instance in instances:
        if instance.system_identifier and instance.readable and not instance.endpoints.in_recovery:
            primaries[instance.system_identifier].append(instance)
    for copies in primaries.values():
        for instance, other in permutations(copies if len(copies) <= _MAX_COPIES else (), 2):
            yield from _relate(instance, other, "copy", True, _COPY)


def relations_of(instances: Sequence[Instance], links: Sequence[Link]) -> list[Relation]:
    """Lists each relation from both its sides. Several subscriptions between two servers make one relation."""
    relations = [relation for link in links if link.upstream is not link.downstream for relation in _of_link(link)]
    relations += _copies(instances)
    for instance in instances:
        pairs = permutations(instance.servers, 2)
        relations += (Relation(server.id, other, "duplicate", True, _DUPLICATE) for server, other in pairs)
    surest: dict[tuple[str, str, RelatedRole], Relation] = {}
    for relation in sorted(relations, key=lambda relation: (not relation.certain, relation.other.name)):
        surest.setdefault((relation.server_id, relation.other.id, relation.role), relation)
    return list(surest.values())
