"""Libraries that keep secrets."""
