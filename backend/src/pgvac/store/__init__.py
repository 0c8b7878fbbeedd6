"""The only code that reaches the console's own database, SQLite or PostgreSQL."""
