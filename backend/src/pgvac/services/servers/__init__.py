"""The monitored servers, and what pgvac can see and do on each."""
