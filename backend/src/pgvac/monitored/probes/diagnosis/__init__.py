"""Queries for the wraparound emergency plan. The rest of a diagnosis is made from stored data."""
