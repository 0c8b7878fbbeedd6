"""MOVED to catalog.py."""

from pgvac.domain.settings.catalog import SETTING_NAMES

__all__ = ["SETTING_NAMES"]
