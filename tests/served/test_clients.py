"""The real `palace serve`: the examples, schemathesis, and a collector of its spans."""

import os
import runpy
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from palace_core import Palace

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]
served = runpy.run_path(str(PROJECT / "benchmarks" / "served.py"))["served"]
NO_MODEL = {"PALACE_EMBEDDING_MODEL": "none"}


def app_token(home):
    with Palace.open(home, embedding_model="none", background=False) as palace:
        return palace.tokens.create("shop", None, app=True)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    token = app_token(home := tmp_path_factory.mktemp("served"))
    with served(home, NO_MODEL, "--rate", "1000000") as (_, port):
        yield {"URL": f"http://127.0.0.1:{port}", "TOKEN": token, "NO_PROXY": "127.0.0.1"}


def run(command, server, **options):
    done = subprocess.run(
        command, env=os.environ | server, capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="It needs curl.")
def test_the_curl_example(server):
    stored, block, found, _, erased = run(
        ["sh", PROJECT / "examples/service/curl.sh"], server
    ).splitlines()
    assert stored == '{"stored":2,"paused":false}'
    assert ("peanuts" in block, "peanuts" in found, '"erased":3' in erased) == (True, True, True)


def test_the_typescript_example(server):
    node = shutil.which("node")
    strips_types = node and run([node, "-p", "process.features.typescript || ''"], server).strip()
    if not (program := node if strips_types else shutil.which("tsx")):
        pytest.skip("It needs Node 22.18 or later, or tsx.")
    monday, friday = run([program, PROJECT / "examples/service/chat.mts"], server).split("\n> ")[:2]
    assert (monday, "Health and safety" in friday) == ("", True)


def test_the_api_keeps_to_its_schema(server, tmp_path):
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    command += ["run", f"{server['URL']}/openapi.json", "--checks=all", "--seed=1"]
    command += ["--phases=coverage,fuzzing", "--max-examples=10", "--generation-database=none"]
    command += ["--header", f"Authorization: Bearer {server['TOKEN']}"]
    assert "Tested: 12" in run(command, server, cwd=tmp_path)


def test_spans_join_the_callers_trace_and_hold_nothing_of_a_user(home):
    exports, trace = [], "4bf92f3577b34da6a3ce929d0e0e4736"

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            exports.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    headers = {"Authorization": f"Bearer {app_token(home)}"}
    headers["traceparent"] = f"00-{trace}-00f067aa0ba902b7-01"
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        address = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
        with (
            served(home, NO_MODEL | address | {"NO_PROXY": "127.0.0.1"}) as (_, port),
            httpx2.Client(headers=headers, trust_env=False, timeout=60) as client,
        ):
            user, said = f"http://127.0.0.1:{port}/v1/users/walrus", "I keep a walrus"
            messages = [{"role": "user", "text": said}]
            client.post(f"{user}/turns", json={"session": "walrus", "messages": messages})
            client.post(f"{user}/search", json={"query": said})
            client.post(f"{user}/search", json={said: said})
            client.get(f"{user}/memories?session=walrus")
        collector.shutdown()
    spans = {
        span.name
        for export in map(ExportTraceServiceRequest.FromString, exports)
        for resource in export.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == trace
    }
    assert spans >= {"POST /v1/users/{user}/turns", "palace.capture", "palace.recall"}
    assert b"walrus" not in b"".join(exports) + (home / "server.log").read_bytes()
