"""Finds the consumers of a server's slots among the watched servers. It reads only the store."""

from pgvac.domain.replication import consumers
from pgvac.domain.replication.consumers import Consumer
from pgvac.domain.replication.slot_lag import could_feed
from pgvac.domain.servers.servers import why_unheard
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication
from pgvac.store.servers import servers


async def of_slots(store: Store, server_id: str) -> dict[str, Consumer]:
    """By the slot's name. Of those in use too: a failing consumer comes and goes between two readings."""
    own = await store.read(replication.find, server_id)
    if own is None or not (slots := {slot.name: slot for slot in own.sample.slots}):
        return {}
    found: dict[str, Consumer] = {}
    for other_id, name, watch in await store.read(replication.consuming, slots):
        answers = why_unheard(await store.read(servers.get, other_id), now()) is None
        for subscription in watch.sample.subscriptions:
            slot = slots.get(subscription.slot_name or "")
            if slot and slot.logical and (subscription.received is None or could_feed(slot, own.trail, subscription)):
                found.setdefault(slot.name, consumers.of_subscription(other_id, name, answers, subscription, watch))
        slot = slots.get(watch.sample.primary_slot_name or "")
        if slot and not slot.logical and await store.read(replication.same_cluster, server_id, other_id):
            found.setdefault(slot.name, consumers.of_standby(other_id, name, answers))
    return found
