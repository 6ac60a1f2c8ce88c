"""The real `palace serve`, on a socket."""

import json
import os
import re
import runpy
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.slow

served = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "served.py"))["served"]
NO_MODEL = {"PALACE_EMBEDDING_MODEL": "none"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_the_sdks_client_is_served_in_both_protocols(palace, home):
    with served(home, NO_MODEL) as (_, port):
        for mode in ("auto", "legacy"):
            headers = {"Authorization": f"Bearer {palace.tokens.create(mode, f'users/{mode}')}"}
            async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
                transport = streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)
                async with Client(transport, mode=mode) as client:
                    assert (await client.list_tools()).tools
                    await client.call_tool("palace_remember", {"text": f"A walrus, 海象, {mode}"})
                    found = await client.call_tool("palace_recall", {"query": "walrus"})
                    woken = await client.read_resource("palace://startup")
            texts = [memory["text"] for memory in found.structured_content["memories"]]
            assert texts == [f"A walrus, 海象, {mode}"]
            assert woken.contents[0].text.count("walrus") == 1
            assert woken.cache_scope != "public"
    log = (home / "server.log").read_text(encoding="utf-8")
    assert " legacy 200 " in log
    assert "walrus" not in log


@pytest.mark.skipif(sys.platform == "win32", reason="There, terminating a process kills it.")
def test_it_finishes_a_write_that_is_under_way_when_told_to_stop(palace, home):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    call = {"name": "palace_remember", "arguments": {"text": "The last word"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    headers["Authorization"] = f"Bearer {palace.tokens.create('me', None)}"
    with (
        served(home, NO_MODEL) as (process, port),
        closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection,
    ):
        waiting = {"Content-Length": str(len(body)), "Expect": "100-continue"}
        connection.request("POST", "/mcp", headers=headers | waiting)
        assert connection.sock.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
        process.terminate()
        for _ in range(400):
            if not is_listening():
                break
            time.sleep(0.05)
        assert not is_listening()
        connection.send(body)
        result = json.loads(connection.getresponse().read())["result"]
        assert result["structuredContent"]["outcome"] == "stored"
        assert process.wait(60) == 0
    assert [memory.text for memory in palace.list()] == ["The last word"]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_the_first_token_is_shown_on_a_terminal_and_never_logged(palace, home):
    with served(home, NO_MODEL) as (_, port), closing(HTTPConnection("127.0.0.1", port)) as client:
        client.request("GET", "/health")
        assert client.getresponse().status == 200
    assert "palace token create" in (home / "server.log").read_text(encoding="utf-8")
    assert palace.tokens.all() == []

    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "palace_cli", "mcp", "--http", "--port", "0"]
    options = {"stdout": terminal, "stderr": subprocess.PIPE, "env": os.environ | NO_MODEL}
    with (
        subprocess.Popen(command, **options) as process,
        os.fdopen(screen, encoding="utf-8") as lines,
    ):
        os.close(terminal)
        try:
            secret = next(found[1] for line in lines if (found := re.search(r"Bearer (\w+)", line)))
        finally:
            process.terminate()
        assert secret.encode() not in process.stderr.read()
    assert palace.tokens.verify(secret).scope == ""


def test_a_port_in_use_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with (
            pytest.raises(RuntimeError, match=f"Cannot listen on 127.0.0.1:{port}"),
            served(home, NO_MODEL, "--port", port),
        ):
            pass
