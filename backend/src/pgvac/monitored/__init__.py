"""The only code that reaches a monitored server."""
