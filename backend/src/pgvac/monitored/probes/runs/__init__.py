"""Reads the progress views, and the history buffer of a patched server."""
