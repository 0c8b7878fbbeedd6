"""Frozen values and pure functions. Nothing here does I/O or reads a clock."""
