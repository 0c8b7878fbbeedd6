"""Findings, verdicts on tables, the simulator, and wraparound with its emergency plan."""
