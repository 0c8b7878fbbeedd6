"""VACUUM, ANALYZE and REINDEX jobs, and the maintenance windows that start them."""
