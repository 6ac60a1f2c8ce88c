"""Serves the page on loopback, to whoever holds this launch's token.

The standard library's server is enough for one person, and keeps the page in the base install.
"""

import json
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from importlib.resources.abc import Traversable
from socketserver import ThreadingTCPServer
from typing import NamedTuple
from urllib.parse import parse_qs

from palace_core import (
    ConflictError,
    InvalidInputError,
    NotAllowedError,
    NotFoundError,
    Palace,
    PalaceError,
)
from palace_core.plugin import boundary
from palace_web import routes
from palace_web.catalogue import Catalogue
from palace_web.messages import for_people

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8766
MAX_BODY = 16 * 2**20

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",  # or an erased memory would live on in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Not `mimetypes`, which on Windows believes a registry that may call JavaScript plain text.
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_STATUS_OF = {
    InvalidInputError: HTTPStatus.BAD_REQUEST,
    NotAllowedError: HTTPStatus.FORBIDDEN,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
}
_NO_TOKEN = "This needs the token of this launch. Open the whole address that `palace ui` printed."
_FAULT = "Something went wrong inside Palace. The terminal that runs `palace ui` says what."

log = logging.getLogger("palace.ui")


class _Reply(NamedTuple):
    status: HTTPStatus
    body: bytes = b""
    type: str = "text/plain"
    location: str | None = None


class _RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Server(ThreadingTCPServer):
    """Serves the page to one user, on loopback."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # there, it would let two programs share the port
    request_queue_size = 64

    def __init__(self, palace: Palace, port: int) -> None:
        self.catalogue = Catalogue(palace)
        super().__init__((LOOPBACK, port), _Handler)
        self.token = secrets.token_urlsafe(32)
        self.tickets: list[str] = []
        self.port: int = self.server_address[1]
        self.origin = f"http://{LOOPBACK}:{self.port}"
        self.files = dict(_files_in(files("palace_web") / "static", "/static"))

    @property
    def url(self) -> str:
        return f"{self.origin}/?token={self.token}"

    def single_use_url(self) -> str:
        """For starting a browser, whose command line other users of the machine can read."""
        self.tickets.append(secrets.token_urlsafe(32))
        return f"{self.origin}/?ticket={self.tickets[-1]}"


def listen(palace: Palace, port: int | None = None) -> Server:
    """With no port, the usual one if it is free, and else any."""
    if port is None:
        with suppress(OSError):
            return Server(palace, USUAL_PORT)
    try:
        return Server(palace, port or 0)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot listen on {LOOPBACK}:{port}: {error.strerror}. Choose another --port."
        ) from error


def _files_in(folder: Traversable, path: str) -> Iterator[tuple[str, _Reply]]:
    """Read once, so that no request's path ever reaches the file system."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_in(entry, f"{path}/{entry.name}")
        elif type := _TYPES.get(entry.name.rpartition(".")[2]):
            yield f"{path}/{entry.name}", _Reply(HTTPStatus.OK, entry.read_bytes(), type)


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _json(status: HTTPStatus, value: object) -> _Reply:
    return _Reply(status, json.dumps(value).encode(), "application/json")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser has moved on
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Silent, as a request's line may hold the token."""

    def do_GET(self) -> None:
        try:
            self._check_caller()
            self._send(self._file())
        except _RefusedError as refusal:
            self._send(_Reply(refusal.status, str(refusal).encode()))

    def do_POST(self) -> None:
        try:
            body = self._body()  # first, as closing with it unread could lose the reply
            self._check_caller()
            self._check_token(self.headers.get("Authorization", "").removeprefix("Bearer "))
            self._send(self._answer(body))
        except _RefusedError as refusal:
            self._send(_json(refusal.status, {"error": str(refusal)}))

    def _check_caller(self) -> None:
        """Host stops a site whose name was pointed at loopback, and Origin any other page."""
        port = "" if self.server.port == 80 else f":{self.server.port}"
        hosts = self.headers.get_all("Host", [])
        if hosts not in ([LOOPBACK + port], ["localhost" + port]):
            raise _RefusedError(HTTPStatus.FORBIDDEN, f"Use the address {self.server.origin}.")
        if self.headers.get_all("Origin") not in (None, [f"http://{hosts[0]}"]):
            raise _RefusedError(HTTPStatus.FORBIDDEN, "Another site may not use this page.")

    def _check_token(self, given: str) -> None:
        if not _is_same(given, self.server.token):
            raise _RefusedError(HTTPStatus.UNAUTHORIZED, _NO_TOKEN)

    def _file(self) -> _Reply:
        path, _, query = self.path.partition("?")
        if path in self.server.files:
            return self.server.files[path]
        if path != "/":
            raise _RefusedError(HTTPStatus.NOT_FOUND, "There is no such page.")
        given = {name: values[0] for name, values in parse_qs(query).items()}
        for ticket in self.server.tickets:
            if _is_same(given.get("ticket", ""), ticket):
                with suppress(ValueError):  # another request was first
                    self.server.tickets.remove(ticket)
                    return _Reply(HTTPStatus.SEE_OTHER, location=f"/?token={self.server.token}")
        self._check_token(given.get("token", ""))
        return self.server.files["/static/index.html"]

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 19):
            raise _RefusedError(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > MAX_BODY:
            message = f"The request is over {MAX_BODY:,} bytes. Nothing was changed."
            raise _RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        return self.rfile.read(int(length))

    def _answer(self, body: bytes) -> _Reply:
        catalogue = self.server.catalogue
        with boundary() as fault:  # a plugin's code may run in any route
            try:
                return _json(HTTPStatus.OK, routes.answer(catalogue, self.path, body))
            except PalaceError as error:
                known = (status for kind, status in _STATUS_OF.items() if isinstance(error, kind))
                message = for_people(catalogue.palace, str(error))
                return _json(next(known, HTTPStatus.SERVICE_UNAVAILABLE), {"error": message})
        log.error("%s failed: %s", self.path.partition("?")[0], fault)
        return _json(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": _FAULT})

    def _send(self, reply: _Reply) -> None:
        self.send_response_only(reply.status)
        self.send_header("Content-Type", f"{reply.type}; charset=utf-8")
        self.send_header("Content-Length", str(len(reply.body)))
        if reply.location:
            self.send_header("Location", reply.location)
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)
