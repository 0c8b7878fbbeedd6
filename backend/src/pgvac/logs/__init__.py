"""Turns a PostgreSQL server log, in any of its formats, into runs.

`reader.LogReader` drives the steps: `unpacking` yields text, `entries` cuts out the entries that mention a vacuum,
and `messages` and `times` parse them. `reading` runs it off the event loop, in a thread or in the process `child`.
`folder` finds what is new in a log folder.
"""
