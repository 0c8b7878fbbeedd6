SELECT name, setting AS text, source, sourcefile AS file, context = 'postmaster' AS needs_restart, pending_restart
FROM pg_settings
WHERE name = ANY (%(names)s)
