"""Rules about replication slots and subscriptions."""
