"""A server's health: what pgvac found there, what it did not see, and whether that is up to date."""
