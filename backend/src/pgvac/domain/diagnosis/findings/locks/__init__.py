"""Rules about sessions that wait for a vacuum's lock, and vacuums that wait for theirs."""
