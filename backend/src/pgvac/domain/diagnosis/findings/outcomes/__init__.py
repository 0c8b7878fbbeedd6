"""Rules that compare what a table needs with what vacuum and ANALYZE did for it."""
