"""Tables, their autovacuum triggers and their history."""
