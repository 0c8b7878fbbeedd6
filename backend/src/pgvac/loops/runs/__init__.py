"""Loops that collect runs: from the progress views, the history buffer and the server log."""
