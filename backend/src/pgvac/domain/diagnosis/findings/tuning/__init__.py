"""Rules about settings and indexes that make vacuum too rare or too slow."""
