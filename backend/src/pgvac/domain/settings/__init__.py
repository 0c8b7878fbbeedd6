"""Reloptions and server settings: their catalog, how their values are read and checked, and which one is in force."""
