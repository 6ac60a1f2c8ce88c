"""A scripted API on a free loopback port, and the real reranker."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from palace_core import UnavailableError
from palace_providers.models.onnx import OnnxReranker


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, reply, *headers = self.server.answer(body)
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    """Set `answer` to a function from a request's body to a status, a reply and any headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        server.settings = {"url": f"http://127.0.0.1:{server.server_port}/v1", "key": "sesame-42"}
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def downloaded():
    def downloaded(model):
        try:
            if not model.is_installed():
                model.install()
        except UnavailableError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
        return model

    return downloaded


@pytest.fixture(scope="session")
def real_reranker(downloaded):
    return downloaded(OnnxReranker("cross-encoder/ms-marco-MiniLM-L6-v2"))
