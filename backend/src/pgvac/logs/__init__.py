"""Turns PostgreSQL's server log, in any of its formats, into runs."""
