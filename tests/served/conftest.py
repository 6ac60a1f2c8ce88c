"""A served palace in this process, behind the same gate as `palace serve`."""

from contextlib import ExitStack

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal

from palace_core import Caller
from palace_server.app import build_app
from palace_server.limits import Limits
from palace_server.metrics import Metrics


class Node:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def send(self, method, path, token=None, headers=(), **options):
        wanted = {"Accept": "application/json, text/event-stream"}
        wanted |= {"Content-Type": "application/json", "MCP-Protocol-Version": "2025-11-25"}
        wanted |= {"Authorization": f"Bearer {token}"} if token else {}
        headers = wanted | dict(headers)
        return self._portal.call(
            lambda: self._client.request(method, path, headers=headers, **options)
        )

    def post(self, token, method="ping", params=None, headers=()):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.send("POST", "/mcp", token, headers, json=message)

    def result(self, token, method, **params):
        response = self.post(token, method, params)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def call(self, token, tool, /, **arguments):
        return self.result(token, "tools/call", name=tool, arguments=arguments)


@pytest.fixture
def serve():
    def serve(palace, metrics=None, **limits):
        limits = Limits(**{"rate": 10**6} | limits)
        app = build_app(palace, Caller(host="mcp"), ["all"], limits, metrics or Metrics())
        stack.enter_context(portal.wrap_async_context_manager(app.router.lifespan_context(app)))
        client = httpx2.AsyncClient(
            transport=httpx2.ASGITransport(app), base_url="http://127.0.0.1:8765"
        )
        return Node(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

    with start_blocking_portal() as portal, ExitStack() as stack:
        yield serve
