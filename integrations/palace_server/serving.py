"""Runs a served palace until it is told to stop."""

import signal
import socket
import sys

import anyio
import uvicorn
from anyio import to_thread
from fastapi import FastAPI

from palace_core import InvalidInputError, NotAllowedError, Palace
from palace_server.limits import Limits
from palace_server.logs import log

_LAST_REQUESTS_SECONDS = 30
_CONNECTIONS = 1000
_CALLS_AT_ONCE = 5
"""More would run out their deadlines in waiting for the database's connections. The rest queue."""
_LOCAL_CALLS_AT_ONCE = 2
"""With no server to wait for, more would only take the interpreter from one another."""
_IDLE_SECONDS = 75
"""Longer than clients and proxies keep a connection, so that none is closed as they reuse it."""


def serve_http(palace: Palace, app: FastAPI, limits: Limits) -> None:
    """After SIGINT or SIGTERM it answers the requests under way, and returns."""
    if not limits.is_private and not palace.tokens.all():
        raise NotAllowedError(
            "A server that other machines can reach needs tokens. "
            "Make one first: palace token create NAME --scope SCOPE"
        )
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=_CONNECTIONS,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
        )
    )
    # uvicorn raises the signal again once it is done, which must not cut short the store's closing.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))

    async def serve(listener: socket.socket) -> None:
        settings, threads = palace.settings, to_thread.current_default_thread_limiter()
        waits = settings.database_url or settings.chat_model or ":" in settings.embedding_model
        threads.total_tokens = _CALLS_AT_ONCE if waits else _LOCAL_CALLS_AT_ONCE
        await server.serve([listener])

    with _listen(limits) as listener:
        palace.conversation().warm_up()
        log.info("Serving http://%s:%d/mcp", limits.url_host, listener.getsockname()[1])
        log.info("The JSON API is under /v1 at that address, and /openapi.json describes it.")
        if not limits.is_loopback:
            log.warning("Tokens and memories travel in the clear. Put TLS in front of this server.")
        if not palace.tokens.all():
            _offer_first_token(palace)
        anyio.run(serve, listener)
    log.info("Stopped")


def _offer_first_token(palace: Palace) -> None:
    """A secret is shown only on a terminal. Anything else may be a log that others can read."""
    if sys.stdout and sys.stdout.isatty():
        secret = palace.tokens.create("owner", None)
        sys.stdout.write(
            "Made the token `owner`, which is shown only now. Give your client this header:\n\n"
            f"    Authorization: Bearer {secret}\n\n"
        )
        sys.stdout.flush()
    else:
        log.warning(
            "Every request needs a token, and there is none yet. "
            "Make one, with no restart: palace token create NAME, and --app, --owner or --scope"
        )


def _listen(limits: Limits) -> socket.socket:
    family = socket.AF_INET6 if ":" in limits.host else socket.AF_INET
    try:
        listener = socket.create_server((limits.host, limits.port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        raise InvalidInputError(
            f"Cannot listen on {limits.url_host}:{limits.port}: {error}. "
            "Choose another --host or --port."
        ) from error
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
