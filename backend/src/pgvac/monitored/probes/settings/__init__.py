"""Reads the server's settings, and whether pgvac may change them."""
