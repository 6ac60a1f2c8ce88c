"""MCP's own conformance suite, against the real server. Other scenarios need its fixture tools."""

import json
import os
import re
import runpy
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from palace_core import Palace

pytestmark = pytest.mark.hosts

PROJECT = Path(__file__).resolve().parents[3]
INSTALLED = PROJECT / ".hosts" / "conformance"
SUITE = INSTALLED / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
NODE = shutil.which("node", path=PROJECT / ".hosts/openclaw/node/bin") or shutil.which("node")


@contextmanager
def adding_token(port, secret):
    """The suite sends no token, so this port adds one to each request, and changes nothing else."""
    request_line = re.compile(rb"(?:GET|POST|DELETE) /mcp\S* HTTP/1\.1\r\n")
    with_header = rb"\g<0>Authorization: Bearer %s\r\n" % secret.encode()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as server:
                while True:
                    source = select.select([client, server], [], [])[0][0]
                    if not (sent := source.recv(2**16)):
                        return
                    if source is client:
                        server.sendall(request_line.sub(with_header, sent))
                    else:
                        client.sendall(sent)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    assert SUITE.exists(), "Run `make test-conformance`, which installs the suite."
    served = runpy.run_path(str(PROJECT / "benchmarks" / "served.py"))["served"]
    settings = {"PALACE_EMBEDDING_MODEL": "none"}
    home = tmp_path_factory.mktemp("home")
    with Palace.open(home, embedding_model="none") as palace:
        secret = palace.tokens.create("suite", None)
    with (
        served(home, settings, "--tools", "all") as (_, port),
        adding_token(port, secret) as relayed,
    ):
        yield f"http://127.0.0.1:{relayed}/mcp"


@pytest.mark.parametrize(
    "scenario",
    [
        "server-initialize",
        "ping",
        "tools-list",
        "resources-list",
        "prompts-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
)
def test_a_scenario_passes(url, scenario, tmp_path):
    options = ["--url", url, "--scenario", scenario, "--output-dir", tmp_path]
    done = subprocess.run(
        [NODE, SUITE, "server", *options],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(tmp_path), "DO_NOT_TRACK": "1", "NO_UPDATE_NOTIFIER": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    (report,) = tmp_path.rglob("checks.json")
    statuses = {check["status"] for check in json.loads(report.read_text(encoding="utf-8"))}
    assert statuses - {"INFO"} == {"SUCCESS"}, done.stdout
