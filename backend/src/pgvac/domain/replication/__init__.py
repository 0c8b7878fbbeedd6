"""Replication slots and subscriptions."""
