"""Serves everything outside /api: the health checks, the UI and the API's documentation."""

import html
import secrets
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from pgvac.api.http.callers import TheConsole
from pgvac.api.http.guard import CONTENT_SECURITY_POLICY
from pgvac.api.http.problems import SEE_DOCS
from pgvac.domain.problems import NotFound, Unavailable
from pgvac.store.db import leases
from pgvac.store.db.engine import ping

UI = Path(__file__).parents[2] / "ui"


def _page(request: Request, name: str) -> HTMLResponse:
    """The UI learns its sub-path from <base>, and marks the styles that it makes with this response's nonce."""
    nonce, root = secrets.token_urlsafe(16), html.escape(request.scope.get("root_path", ""))
    page = (UI / name).read_text().replace('<base href="/"', f'<base href="{root}/"').replace("STYLE_NONCE", nonce)
    return HTMLResponse(page, headers={"Content-Security-Policy": f"{CONTENT_SECURITY_POLICY} 'nonce-{nonce}'"})


def install(app: FastAPI) -> None:
    @app.get("/healthz", tags=["health"])
    async def health(console: TheConsole) -> dict[str, str]:
        """Answers 200 while the store answers, whatever state the monitored servers are in."""
        await console.store.read(ping)
        return {"status": "ok"}

    @app.get("/readyz", tags=["health"])
    async def readiness(console: TheConsole) -> dict[str, str]:
        """Answers 200 while the store takes writes. With a read-only, full or locked store, only /healthz does."""
        if reason := console.owned.renewal_error:
            raise Unavailable(reason.detail, reason.hint)
        await console.store.write(leases.touch)
        return {"status": "ok"}

    # Without this, the UI's page would answer for a mistyped API path.
    @app.api_route("/api/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
    async def unknown(request: Request) -> None:
        raise NotFound(f"There is no {request.method} {request.url.path}.", SEE_DOCS)

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> HTMLResponse:
        return _page(request, "docs.html")

    app.mount("/assets", StaticFiles(directory=UI / "assets", check_dir=False))

    @app.api_route("/{path:path}", methods=["GET", "HEAD"], include_in_schema=False)
    async def console_page(request: Request, path: str) -> HTMLResponse:
        if "." in path:
            raise NotFound(f"There is no file {request.url.path}.", None)
        return _page(request, "index.html")
