"""Instances with plain defaults, for tests of related servers that need no server. Times are as in `values`."""

from dataclasses import replace

from pgvac.domain.replication.endpoints import Endpoints, PositionReading, Receiver, Sender
from pgvac.domain.replication.replication import StandbyStatus
from pgvac.domain.replication.topology import Instance, ServerRef, find_links, merge_duplicates
from tests.support.values import at

NOW_S = 1000
STREAMING = StandbyStatus(at(0), None, "walreceiver", 1, True, 10, 30, 0, False, replay_xmin=10**9)


def positions(*pairs):
    """Each pair is a time and a WAL position."""
    return tuple(PositionReading(at(seconds), position, position) for seconds, position in pairs)


def sender(pid, started=0, slot=None, application="walreceiver", logical=False, seen=()):
    return Sender(pid, application, logical, slot, at(started), positions(*seen))


def receiver(started=0, slot=None, application="walreceiver", subscription=None, seen=()):
    started_at = None if started is None else at(started)
    return Receiver(subscription and 7, subscription, slot, application, started_at, positions(*seen))


def instance(name, *ends, slots=(), logical_slots=(), status=STREAMING, **changes):
    """`ends` are its senders and receivers. A receiver that is no subscription makes it a standby."""
    senders = tuple(end for end in ends if isinstance(end, Sender))
    receivers = tuple(end for end in ends if isinstance(end, Receiver))
    in_recovery = any(not end.logical for end in receivers)
    endpoints = Endpoints(
        at=at(NOW_S),
        in_recovery=in_recovery,
        standby=status if in_recovery else None,
        logical_slots=frozenset([*logical_slots, *(end.slot_name for end in senders if end.logical)]),
        physical_slots=frozenset([*slots, *(end.slot_name for end in senders if end.slot_name and not end.logical)]),
        senders=senders,
        receivers=receivers,
    )
    default = Instance(
        servers=(ServerRef(name, name),),
        system_identifier="1",
        started_at=at(-int.from_bytes(name.encode()) % 1_000_003),
        clock_ahead_s=0,
        readable=True,
        allows_actions=False,
        endpoints=endpoints,
    )
    return replace(default, **changes)


def links_of(*instances):
    return find_links(merge_duplicates(instances))
