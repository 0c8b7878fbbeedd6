"""MOVED to catalog.py."""

from pgvac.domain.settings.catalog import RELOPTIONS as CATALOG
from pgvac.domain.settings.catalog import SETTING_NAMES

__all__ = ["CATALOG", "SETTING_NAMES"]
