"""Puts the JSON API, MCP, the health check and the metrics on one port."""

from collections.abc import Sequence
from importlib.metadata import version

import anyio
from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from palace_core import Caller, NotAllowedError, Palace, PalaceError, StoreError
from palace_core.plugin import hurried
from palace_server import api
from palace_server.errors import response_to
from palace_server.gate import STORE_SECONDS, Gate
from palace_server.limits import Limits
from palace_server.mcp_route import McpRoute
from palace_server.metrics import Metrics


def build_app(
    palace: Palace, caller: Caller, sets: Sequence[str], limits: Limits, metrics: Metrics
) -> FastAPI:
    """`caller` and `sets` are for MCP."""
    mcp = McpRoute(palace, caller, sets, limits.max_body)
    app = FastAPI(
        title="Palace",
        version=version("palace-memory"),
        description="Long-term memory for each user of an application.",
        lifespan=lambda _: mcp.sessions.run(),
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, PalaceError), response_to
        ),
        # To a client, /users/ada/memories/.. is /users/ada/, which must not come to mean the user.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        # Its logs would quote requests. Spans are exported only if OTEL_* variables say where to.
        telemetry={
            "auto_configure": True,
            "logs": False,
            "metrics": False,
            "operation_spans": False,
        },
    )
    app.state.palace = palace
    app.add_middleware(Gate, palace, limits, metrics)
    app.include_router(api.router)
    for path in ("/mcp", "/mcp/"):
        app.add_route(path, mcp, include_in_schema=False)  # type: ignore[arg-type]  # an ASGI app
    probing = anyio.CapacityLimiter(1)  # or slow calls would make the node look dead

    @app.get("/health", include_in_schema=False)
    async def health() -> Response:
        try:
            with hurried(STORE_SECONDS):
                await to_thread.run_sync(palace.tokens.all, limiter=probing)
        except StoreError:
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    @app.get("/metrics", include_in_schema=False)
    async def read_metrics(request: Request) -> Response:
        if request.state.token.scope and not request.state.token.is_app:
            raise NotAllowedError("The metrics need a token made with --app or --owner.")
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
