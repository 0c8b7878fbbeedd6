"""A vacuum observability and control console for PostgreSQL."""
