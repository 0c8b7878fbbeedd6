"""Connection strings. They hold passwords, so no error here ever quotes one."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from pgvac.domain.problems import Invalid

_SECRETS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_URI = re.compile(r"postgres(?:ql)?://(?P<rest>[^?]*)")


def parse(dsn: str) -> dict[str, str]:
    try:
        params = {name: str(value) for name, value in conninfo_to_dict(dsn).items()}
    except (psycopg.Error, UnicodeError):
        raise Invalid(
            "The connection string cannot be parsed.",
            "Write postgresql://user:password@host:5432/postgres, host=... user=... password='...', or service=name.",
        ) from None
    # libpq reads the pieces of a password with a bare @ or / as host, port or database, and quotes those.
    if (uri := _URI.match(dsn)) and (re.search("[@/].*@", uri["rest"]) or "@" in params.get("host", "")[1:]):
        raise Invalid("The URI has a bare @ or / in its user name or password.", "Write them as %40 and %2F.")
    if not re.fullmatch("[0-9, ]*", params.get("port", "")):
        raise Invalid("The port in the connection string is not a number.", "In a URI, write a password's / as %2F.")
    return params


def without_secrets(dsn: str) -> dict[str, str]:
    return {name: value for name, value in parse(dsn).items() if name not in _SECRETS}


def address(dsn: str) -> str:
    params = parse(dsn)
    if host := params.get("host") or params.get("hostaddr"):
        return f"{host}:{params.get('port', '5432')}"
    return params.get("service") or f"local:{params.get('port', 'default')}"


def scrub(text: str, params: dict[str, str]) -> str:
    for name in _SECRETS:
        if secret := params.get(name):
            text = text.replace(secret, "***")
    return text
