"""The client through which `pgvac vacuums`, `findings`, `job` and `import-log` call a running console."""

import contextlib
import os
import ssl
from collections.abc import Iterator, Mapping
from typing import Annotated, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
import typer

from pgvac.cli.terminal import print_problem
from pgvac.domain.problems import Conflict, Invalid, NotFound, Problem, Unavailable

Url = Annotated[
    str, typer.Option(envvar="PGVAC_URL", help="The console's address. The API token comes from PGVAC_TOKEN.")
]
ServerName = Annotated[
    str | None, typer.Option("--server", help="A server's name or id, if the console monitors several.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's answer as JSON.")]
DEFAULT_URL = "http://127.0.0.1:8432"
EXIT_NO_ANSWER = 3
"""The exit code when the console cannot be reached, or refuses the request."""
_TIMEOUT_S = 120


class ConsoleClient:
    def __init__(self, url: str, client: httpx2.Client) -> None:
        self._url = url
        self._client = client

    def call(self, path: str, body: object = None, headers: Mapping[str, str] | None = None, **query: Any) -> Any:
        """Sends a POST if there is a body and a GET otherwise, and returns the answer's JSON."""
        method, url = "GET" if body is None else "POST", f"{self._url}/api/v1{path}"
        params = {name: value for name, value in query.items() if value is not None}
        try:
            content, json = (body, None) if isinstance(body, bytes) else (None, body)
            response = self._client.request(method, url, params=params, content=content, json=json, headers=headers)
            if not response.is_success:
                raise self._problem_of(response)
            return None if response.status_code == httpx2.codes.NO_CONTENT else response.json()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise Unavailable(f"No console answers at {self._url}: {error}", "Check --url.") from None

    def _problem_of(self, response: httpx2.Response) -> Problem:
        is_conflict = response.status_code == httpx2.codes.CONFLICT
        kind = Unavailable if response.is_server_error else Conflict if is_conflict else Problem
        if not response.headers.get("content-type", "").startswith("application/problem+json"):
            return kind(f"{self._url} answered {response.status_code} {response.reason_phrase}.", "Check --url.")
        details = response.json()
        job = f" It is job {details['job_id']}." if details.get("job_id") else ""
        return kind(details["detail"] + job, details["hint"])

    def servers(self, name_or_id: str | None) -> list[dict[str, Any]]:
        """Returns the servers with that name or id, or all of them."""
        fleet = self.call("/servers")["items"]
        if not (matches := [server for server in fleet if name_or_id in (None, server["id"], server["name"])]):
            names = ", ".join(server["name"] for server in fleet) or "none"
            raise NotFound(f"The console has no server {name_or_id or 'yet'}.", f"It has: {names}.")
        return matches

    def path_of_server(self, name_or_id: str | None) -> str:
        if len(servers := self.servers(name_or_id)) > 1:
            raise Invalid("The console has several servers.", "Choose one with --server.")
        return f"/servers/{servers[0]['id']}"


def _proxy_for(url: str) -> str | None:
    """Only the variable of the URL's own scheme applies. httpx2 would read ALL_PROXY too, and fail on a SOCKS value."""
    address = urlsplit(url)
    if not (proxy := getproxies().get(address.scheme)) or proxy_bypass(address.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _client_for(url: str) -> httpx2.Client:
    if not url.startswith(("http://", "https://")):
        raise Invalid(f'"{url}" is not an http or https address.', "Check --url and PGVAC_URL.")
    token = os.environ.get("PGVAC_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Invalid("PGVAC_TOKEN does not hold a token.", "Create one on the console's Settings screen.")
    headers, trust = {"Authorization": f"Bearer {token}"}, ssl.create_default_context()
    try:
        # Redirects are not followed, so the token goes to no other address.
        return httpx2.Client(
            headers=headers,
            verify=trust,
            timeout=_TIMEOUT_S,
            follow_redirects=False,
            proxy=_proxy_for(url),
            trust_env=False,
        )
    except (ImportError, ValueError, httpx2.InvalidURL):
        variable = f"{url.partition(':')[0]}_proxy"
        raise Invalid(
            f"{url} is not a valid address, or {variable} does not name an HTTP proxy.",
            f"Check --url and {variable}, or list the console's host in no_proxy.",
        ) from None


@contextlib.contextmanager
def connect_to_console(url: str) -> Iterator[ConsoleClient]:
    """Any Problem raised inside is printed, and ends the command with EXIT_NO_ANSWER."""
    try:
        with _client_for(url) as client:
            yield ConsoleClient(url.rstrip("/"), client)
    except Problem as problem:
        print_problem(problem)
        raise typer.Exit(EXIT_NO_ANSWER) from None
