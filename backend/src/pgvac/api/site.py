"""What is served outside /api: the health check, the UI and the API's documentation."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse

from pgvac.api.callers import TheConsole
from pgvac.domain.problems import NotFound
from pgvac.store import leases
from pgvac.store.engine import ping

UI = Path(__file__).parent.parent / "ui"


def install(app: FastAPI) -> None:
    @app.get("/healthz", tags=["health"])
    async def health(console: TheConsole) -> dict[str, str]:
        """Healthy while the store answers, whatever state the monitored servers are in."""
        await console.store.read(ping)
        return {"status": "ok"}

    @app.get("/readyz", tags=["health"])
    async def readiness(console: TheConsole) -> dict[str, str]:
        """Ready while the store takes writes. One that is read-only, or locked, still answers /healthz."""
        await console.store.write(leases.touch)
        return {"status": "ok"}

    # Without this, the UI's page would answer for a mistyped API path.
    @app.api_route("/api/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
    async def unknown(request: Request) -> None:
        raise NotFound(f"There is no {request.method} {request.url.path}.", "The API is described at /docs.")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(UI / "docs.html")

    app.frontend("/", directory=UI, fallback="index.html", check_dir=False)
