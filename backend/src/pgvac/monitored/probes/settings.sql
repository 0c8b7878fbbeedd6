SELECT name, setting AS text, source, sourcefile AS file FROM pg_settings WHERE name = ANY (%(names)s)
