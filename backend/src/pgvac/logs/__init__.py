"""Turns a PostgreSQL server log, in any of its formats, into runs.

`reader.LogReader` drives the steps:

1. `unpacking` decompresses and decodes.
2. `envelopes` takes the text out of a service's JSON or CSV, and `records` says which field holds it.
3. `search` finds the words of a vacuum, and `entries` cuts out the entry around them, without any `line_prefixes`.
4. `messages` and `times` parse the entry.

`reading` runs that off the event loop, in a thread or in the process `child`. `folder` finds what is new in a log
folder, and `pipes` reads a log that is still being written. Between the steps, an empty piece means that a second has
passed in such a log, so that each step passes on what it has been holding.
"""
