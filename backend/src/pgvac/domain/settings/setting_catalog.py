"""MOVED to catalog.py."""

from pgvac.domain.settings.catalog import SERVER_SETTINGS as TUNABLES

__all__ = ["TUNABLES"]
