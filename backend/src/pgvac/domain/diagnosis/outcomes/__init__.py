"""Checks what vacuum and ANALYZE did for every table, and then looks for the cause of what they did not do.

`checking` gives each table its causes. Findings, verdicts and the list of overdue tables all read that one result.
"""
