"""The store's engine, schema and locks."""
