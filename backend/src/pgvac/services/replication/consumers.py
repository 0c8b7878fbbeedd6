"""Finds the consumers of a server's replication slots among the monitored servers. It reads only the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pgvac.domain.replication.consumers import SlotConsumer, any_of, standby_consumer, subscription_consumer
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.replication.topology import Link
from pgvac.services.replication.topology import read_links
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication


def _consumer(link: Link, state: ReplicationState | None) -> SlotConsumer | None:
    server, readable, oid = link.downstream.server, link.downstream.readable, link.receiver.subscription_oid
    if oid is None:
        return standby_consumer(server.id, server.name, readable)
    subscription = next((each for each in state.sample.subscriptions if each.oid == oid), None) if state else None
    if state is None or subscription is None:
        return None
    return subscription_consumer(server.id, server.name, readable, subscription, state.failures.get(oid))


async def slot_consumers(store: Store, server_id: str, links: Sequence[Link]) -> dict[str, SlotConsumer]:
    """Returns consumers by slot name. Active slots are included, since a failing consumer connects now and then."""
    to_slots = [link for link in links if link.upstream.is_monitored_as(server_id) and link.evidence != "cluster"]
    subscriber_ids = {link.downstream.server.id for link in to_slots if link.receiver.logical}
    states = {subscriber_id: await store.read(replication.find, subscriber_id) for subscriber_id in subscriber_ids}
    candidates = defaultdict(list)
    for link in to_slots:
        if link.receiver.slot_name and (consumer := _consumer(link, states.get(link.downstream.server.id))):
            candidates[link.receiver.slot_name].append(replace(consumer, certain=link.unrivalled))
    return {slot_name: any_of(consumers) for slot_name, consumers in candidates.items()}


async def find_slot_consumers(store: Store, server_id: str) -> dict[str, SlotConsumer]:
    return await slot_consumers(store, server_id, await read_links(store, server_id))
