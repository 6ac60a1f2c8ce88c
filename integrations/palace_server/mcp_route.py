"""Hands an admitted request to the MCP SDK, with the view and the tools of its token."""

import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from palace_core import Caller, NotAllowedError, Palace, Token
from palace_mcp.connection import Connection
from palace_mcp.server import Client, build_shared_server

_SESSION = "mcp-session-id"
_CLIENTS = 10_000


class McpRoute:
    """MCP over Streamable HTTP. It serves only inside `sessions.run()`."""

    def __init__(self, palace: Palace, caller: Caller, sets: Sequence[str], max_body: int) -> None:
        tools = palace.conversation().tools(sets)

        @lru_cache(_CLIENTS)  # losing one costs a repeated wake-up context
        def client_of(token: Token, _session: str) -> Client:
            inside = palace.within(token.scope) if token.scope else palace
            view = inside.remote(read_only=token.read_only)
            offered = [tool for tool in tools if tool.effect == "reads" or not token.read_only]
            withheld = [tool for tool in tools if tool.effect != "reads" and token.read_only]
            return Client(Connection(lambda: view, caller, sets), offered, withheld)

        def client_in(context: ServerRequestContext[Any]) -> Client:
            request = context.request
            assert request is not None
            return client_of(request.state.token, request.headers.get(_SESSION, "")[:64])

        # The SDK keeps no sessions, so any node can answer and nothing outlives a revocation.
        self.sessions = StreamableHTTPSessionManager(
            build_shared_server(client_in),
            stateless=True,
            json_response=True,
            max_request_body_size=max_body,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        admitted = Request(scope).state
        if admitted.token.is_app:
            raise NotAllowedError("MCP names no user, so it needs a token made with --scope.")

        async def answer(message: Message) -> None:
            # The id only tells one of a token's clients from another.
            if message.get("status") == 200 and _is_a_handshake(admitted.body):
                MutableHeaders(scope=message)[_SESSION] = secrets.token_hex(16)
            await send(message)

        await self.sessions.handle_request(scope, receive, answer)


def _is_a_handshake(body: bytes) -> bool:
    with suppress(ValueError, RecursionError):  # the SDK will say what is wrong with it
        message = json.loads(body) if b"initialize" in body else None
        return isinstance(message, dict) and message.get("method") == "initialize"
    return False
