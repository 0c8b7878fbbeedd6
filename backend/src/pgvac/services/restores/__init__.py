"""Following tables through a dump and restore, a pg_upgrade or a switchover."""
