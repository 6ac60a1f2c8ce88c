"""What every request passes first, be it for MCP or for the JSON API."""

import math
import time
from functools import lru_cache

import anyio
from anyio import to_thread
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from opentelemetry.trace import get_current_span
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from palace_core import Palace, StoreError, Token
from palace_core.plugin import hurried
from palace_server.errors import response_to
from palace_server.limits import Limits, RateLimiter
from palace_server.logs import log
from palace_server.metrics import Metrics

STORE_SECONDS = 5
_BODY_SECONDS = 30
_CALLERS = 10_000
_HEALTH = "/health"
_PUBLIC = (_HEALTH, "/openapi.json")
_FIXED = (*_PUBLIC, "/mcp", "/metrics")


class Gate:
    """Checks a request's rate, host, size and token, and leaves `token` and `body` in its state."""

    def __init__(self, app: ASGIApp, palace: Palace, limits: Limits, metrics: Metrics) -> None:
        self._app, self._palace, self._limits, self._metrics = app, palace, limits, metrics
        # Threads of their own, so that slow calls do not hold up a refusal.
        self._checking = anyio.CapacityLimiter(2)
        self._limiter_of = lru_cache(_CALLERS)(lambda _caller, rate: RateLimiter(rate))
        hosts = limits.host_headers()
        origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
        self._security = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Routed as it was sent, since a user's id may hold an escaped slash.
        scope["path"] = scope["raw_path"].decode("latin-1")
        get_current_span().set_attributes({"url.path": "", "url.query": ""})  # they name the user
        request, began, status = Request(scope, receive), time.monotonic(), 500
        request.state.token, unread = None, list[Message]()

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def answer(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            request.state.body = await self._admit(request)
            unread.append({"type": "http.request", "body": request.state.body})
            await self._app(scope, replay, answer)
        except (HTTPException, StoreError) as refusal:
            await (await response_to(request, refusal))(scope, receive, answer)
        finally:
            self._record(request, status, time.monotonic() - began)
        return None

    async def _admit(self, request: Request) -> bytes:
        path = request.scope["path"]
        token = request.state.token = await self._token_of(request)
        # Probes count apart, so that a flood through a proxy does not take the node out of service.
        caller = token or (_peer(request), path == _HEALTH)
        if wait := self._limiter_of(caller, self._limits.rate_of(token)).take():
            retry = str(math.ceil(wait))
            message = f"Too many requests. Try again in {retry} s."
            raise HTTPException(429, message, {"Retry-After": retry})
        if path != _HEALTH and (refusal := await self._security.validate_request(request)):
            raise HTTPException(
                refusal.status_code,
                "The request's Host or Origin is not one that the server has in --allow-host.",
            )
        self._require_size(int(request.headers.get("content-length", 0)))
        if path in _PUBLIC:
            return await self._body_of(request)
        body = await self._body_of(request) if token else b""
        # It may have been revoked while the body was on its way.
        if not token or (body and not await self._token_of(request)):
            is_wrong = "authorization" in request.headers
            raise HTTPException(
                401,
                "Send a token that is neither revoked nor expired, as Authorization: Bearer TOKEN. "
                "The server's owner makes one with `palace token create`.",
                {"WWW-Authenticate": "Bearer" + (' error="invalid_token"' if is_wrong else "")},
            )
        return body

    async def _token_of(self, request: Request) -> Token | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        with hurried(STORE_SECONDS):
            verify = self._palace.tokens.verify
            return await to_thread.run_sync(verify, secret.strip(), limiter=self._checking)

    async def _body_of(self, request: Request) -> bytes:
        body = bytearray()
        try:
            with anyio.fail_after(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._require_size(len(body))
        except (TimeoutError, ClientDisconnect):
            message = f"The request did not arrive whole within {_BODY_SECONDS} s."
            raise HTTPException(408, message, {"Connection": "close"}) from None
        return bytes(body)

    def _require_size(self, size: int) -> None:
        if size > (most := self._limits.max_body):
            raise HTTPException(413, f"The request is over {most:,} bytes. Send it in parts.")

    def _record(self, request: Request, status: int, seconds: float) -> None:
        """By the route's pattern, as a path or a query may name a user."""
        path = request.scope["path"]
        route = path if path in _FIXED else getattr(request.scope.get("route"), "path", "-")
        self._metrics.requests.labels(route, status).observe(seconds)
        if path != _HEALTH:
            name = request.state.token.name if request.state.token else "-"
            log.info("%s %s %d %.0f ms %s", _peer(request), name, status, 1000 * seconds, route)


def _peer(request: Request) -> str:
    return request.client.host if request.client else "-"
