"""The ASGI application of a served palace: it admits each request, then hands it to the SDK."""

import json
import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import anyio
from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from palace_core import Caller, Palace, StoreError, Token
from palace_core.plugin import hurried
from palace_mcp.connection import Connection
from palace_mcp.limits import Limits, RateLimiter
from palace_mcp.logs import log
from palace_mcp.server import Client, build_shared_server

_BODY_SECONDS = 30
_STORE_SECONDS = 5
_TOKEN_STATE = "palace.token"
_SESSION = "mcp-session-id"
_SESSIONS_OF_A_TOKEN = 256


class _RefusedError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.response = JSONResponse({"error": message}, status, headers)


@dataclass(frozen=True)
class _TokenState:
    """All that a node keeps for a token. Losing it costs a repeated wake-up context."""

    name: str
    client_in: Callable[[str], Client]
    """By session, which only tells one of the token's clients from another."""
    limiter: RateLimiter


class HttpApp:
    """Checks each request's host, token, rate and size. A token chooses the caller's view."""

    def __init__(self, palace: Palace, caller: Caller, sets: Sequence[str], limits: Limits) -> None:
        self._palace, self._caller, self._sets, self._limits = palace, caller, sets, limits
        self._tools = palace.conversation().tools(sets)
        self._states: dict[Token, _TokenState] = {}
        # Threads of their own, so that slow tools do not make a node look dead.
        self._checking = anyio.CapacityLimiter(2)
        hosts = limits.host_headers()
        origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
        self._security = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
        )
        # The SDK keeps no sessions, so any node can answer and nothing outlives a revocation.
        self._mcp = StreamableHTTPSessionManager(
            build_shared_server(_client_of),
            stateless=True,
            json_response=True,
            max_request_body_size=limits.max_body,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        """Requests are served only inside this."""
        return self._mcp.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/health":
            return await (await self._health())(scope, receive, send)
        began, status, body = time.monotonic(), 0, b""

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status == 200 and _is_a_handshake(body):
                    session = _SESSION.encode(), secrets.token_hex(16).encode()
                    message["headers"] = [*message["headers"], session]
            await send(message)

        request = Request(scope, receive)
        try:
            body = await self._admit(request)
        except _RefusedError as refusal:
            await refusal.response(scope, receive, answer)
        else:
            await self._mcp.handle_request(scope, _replaying(body, receive), answer)
        log.info(
            "%s %s %d %.0f ms",
            request.client.host if request.client else "-",
            scope[_TOKEN_STATE].name if _TOKEN_STATE in scope else "-",
            status,
            1000 * (time.monotonic() - began),
        )
        return None

    async def _health(self) -> Response:
        def can_read_the_store() -> bool:
            try:
                with hurried(_STORE_SECONDS):
                    self._palace.tokens.all()
            except StoreError:
                return False
            return True

        if await to_thread.run_sync(can_read_the_store, limiter=self._checking):
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "unavailable"}, 503)

    async def _admit(self, request: Request) -> bytes:
        if request.scope["path"].rstrip("/") != "/mcp":
            raise _RefusedError(404, "MCP is at /mcp, and the health check at /health.")
        if refusal := await self._security.validate_request(request):
            raise _RefusedError(
                refusal.status_code,
                "The request's Host or Origin is not one that the server has in --allow-host.",
            )
        state = request.scope[_TOKEN_STATE] = self._state_of(await self._token_of(request))
        if wait := state.limiter.take():
            retry = str(math.ceil(wait))
            message = f"Too many requests. Try again in {retry} s."
            raise _RefusedError(429, message, {"Retry-After": retry})
        body = await self._body_of(request)
        await self._token_of(request)  # it may have been revoked while the body was on its way
        return body

    async def _token_of(self, request: Request) -> Token:
        given = request.headers.get("authorization")
        scheme, _, secret = (given or "").partition(" ")

        def check() -> Token:
            tokens = self._palace.tokens
            with hurried(_STORE_SECONDS):
                if scheme.lower() == "bearer" and (token := tokens.verify(secret.strip())):
                    return token
            raise _RefusedError(
                401,
                "Send a token that is neither revoked nor expired, as Authorization: Bearer TOKEN. "
                "The server's owner makes one with `palace token create`.",
                {"WWW-Authenticate": "Bearer" + (' error="invalid_token"' if given else "")},
            )

        try:
            return await to_thread.run_sync(check, limiter=self._checking)
        except StoreError:
            message = "The store is unavailable. Nothing was changed. Try again later."
            raise _RefusedError(503, message, {"Retry-After": "5"}) from None

    def _state_of(self, token: Token) -> _TokenState:
        if token not in self._states:
            read_only = token.read_only
            inside = self._palace.within(token.scope) if token.scope else self._palace
            view = inside.remote(read_only=read_only)
            tools = [tool for tool in self._tools if tool.effect == "reads" or not read_only]
            withheld = [tool for tool in self._tools if tool.effect != "reads" and read_only]

            @lru_cache(_SESSIONS_OF_A_TOKEN)
            def client_in(_session: str) -> Client:
                return Client(Connection(lambda: view, self._caller, self._sets), tools, withheld)

            self._states[token] = _TokenState(token.name, client_in, RateLimiter(self._limits.rate))
        return self._states[token]

    async def _body_of(self, request: Request) -> bytes:
        most, body = self._limits.max_body, bytearray()
        too_large = _RefusedError(413, f"The request is over {most:,} bytes. Send it in parts.")
        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        try:
            with anyio.fail_after(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > most:
                        raise too_large
        except (TimeoutError, ClientDisconnect):
            message = f"The request did not arrive whole within {_BODY_SECONDS} s."
            raise _RefusedError(408, message, {"Connection": "close"}) from None
        return bytes(body)


def _client_of(context: ServerRequestContext[Any]) -> Client:
    assert context.request is not None
    state: _TokenState = context.request.scope[_TOKEN_STATE]
    return state.client_in(context.request.headers.get(_SESSION, "")[:64])


def _is_a_handshake(body: bytes) -> bool:
    with suppress(ValueError, RecursionError):  # the SDK will say what is wrong with it
        message = json.loads(body) if b"initialize" in body else None
        return isinstance(message, dict) and message.get("method") == "initialize"
    return False


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
