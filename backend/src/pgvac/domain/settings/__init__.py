"""Reloptions and server settings: their catalog, their values and which one is in force."""
