"""Alerts, silences and their delivery."""
