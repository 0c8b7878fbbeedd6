"""Estimates for running and planned vacuums, and the import of server logs."""
