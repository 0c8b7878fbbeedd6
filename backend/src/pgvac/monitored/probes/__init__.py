"""Read-only queries, each in a .sql file beside the code that reads its rows."""

from importlib.resources import files


def query(name: str) -> str:
    """Returns the text of a .sql file, given its path below this package without the suffix."""
    return files(__name__).joinpath(f"{name}.sql").read_text()
