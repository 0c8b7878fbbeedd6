"""Stores running and ended runs, the gaps in their history, and how far each source has been read."""
