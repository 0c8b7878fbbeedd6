"""Finds the consumers of a server's replication slots among the monitored servers. It reads only the store."""

from pgvac.domain.replication.consumers import SlotConsumer, standby_consumer, subscription_consumer
from pgvac.domain.replication.slot_lag import could_feed
from pgvac.domain.servers.servers import why_out_of_date
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication
from pgvac.store.servers import servers


async def find_slot_consumers(store: Store, server_id: str) -> dict[str, SlotConsumer]:
    """Returns consumers by slot name. Active slots are included, since a failing consumer connects now and then."""
    upstream = await store.read(replication.find, server_id)
    if upstream is None or not (slots := {slot.name: slot for slot in upstream.sample.slots}):
        return {}
    consumers: dict[str, SlotConsumer] = {}
    for downstream_id, name, downstream in await store.read(replication.servers_reading, slots):
        reachable = why_out_of_date(await store.read(servers.get, downstream_id), now()) is None
        for subscription in downstream.sample.subscriptions:
            slot = slots.get(subscription.slot_name or "")
            if not (slot and slot.logical):
                continue
            if subscription.received is None or could_feed(slot, upstream.wal_readings, subscription):
                failure = downstream.failures.get(subscription.oid)
                consumer = subscription_consumer(downstream_id, name, reachable, subscription, failure)
                consumers.setdefault(slot.name, consumer)
        slot = slots.get(downstream.sample.primary_slot_name or "")
        if slot and not slot.logical and await store.read(replication.may_be_same_cluster, server_id, downstream_id):
            consumers.setdefault(slot.name, standby_consumer(downstream_id, name, reachable))
    return consumers
