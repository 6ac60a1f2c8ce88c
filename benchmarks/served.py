"""Two served nodes on one PostgreSQL, 32 clients, 10 users: `python benchmarks/served.py`.

It starts its own servers on loopback, with fsync on, and exits 1 if a write cannot be recalled
through both nodes or a reply holds another user's text.
"""

import argparse
import json
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from palace_core import Palace

NODES, CLIENTS, USERS = 2, 32, 10
_WORDS = (  # noqa: SIM905
    "invoice garden deploy backup ticket budget recipe flight meeting printer contract roadmap "
    "dentist server release holiday payroll laptop parcel sprint"
).split()
_SIGNATURE = re.compile(r"user(\d+)client\d+note\d+")
_PATIENCE = 120


@dataclass
class Outcome:
    seconds: float = 0
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)


@contextmanager
def served(
    home: Path, settings: Mapping[str, str], *options: str
) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """A real `palace serve` and its port. Its log is `server.log` in `home`."""
    home.mkdir(exist_ok=True)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PALACE_")}
    environment |= {"PALACE_HOME": str(home), "HF_HUB_DISABLE_TELEMETRY": "1", **settings}
    command = [sys.executable, "-m", "palace_cli", "serve", "--port", "0", *options]
    log, end = home / "server.log", time.monotonic() + _PATIENCE
    with log.open("wb") as file, subprocess.Popen(command, env=environment, stderr=file) as process:
        try:
            while not (port := re.search(rb"Serving \S+:(\d+)/mcp", log.read_bytes())):
                if process.poll() is not None or time.monotonic() > end:
                    raise RuntimeError(f"The server did not start: {log.read_bytes()!r}")
                time.sleep(0.05)
            yield process, int(port[1])
        finally:
            process.terminate()
            try:
                process.wait(_PATIENCE)
            finally:
                process.kill()


def call(
    connection: HTTPConnection, token: str, tool: str, **arguments: object
) -> tuple[int, dict[str, Any]]:
    """Without the SDK's client, which would take as much of the processor as the servers."""
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2025-11-25",
    }
    connection.request("POST", "/mcp", body.encode(), headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def _client(number: int, token: str, ports: Sequence[int], writes: int) -> Outcome:
    """Writes through each node in turn, and recalls each write at once through all of them."""
    outcome, user, chance = Outcome(), number % USERS, random.Random(number)
    nodes = [HTTPConnection("127.0.0.1", port, timeout=_PATIENCE) for port in ports]

    def ask(node: int, tool: str, **arguments: object) -> dict[str, Any]:
        began = time.perf_counter()
        status, reply = call(nodes[node % len(nodes)], token, f"palace_{tool}", **arguments)
        outcome.milliseconds[tool].append(1000 * (time.perf_counter() - began))
        if status != 200 or "result" not in reply or reply["result"]["isError"]:
            outcome.faults.append(f"{tool} failed: {status} {reply}")
        if strangers := set(_SIGNATURE.findall(json.dumps(reply))) - {str(user)}:
            outcome.faults.append(f"User {user} was shown the text of users {sorted(strangers)}.")
        data: dict[str, Any] = reply.get("result", {}).get("structuredContent", {})
        return data

    for note in range(writes):
        # Everyone uses the same few words, so every query also matches other users' notes.
        words = " ".join(chance.sample(_WORDS, 6))
        signature, first = f"user{user}client{number}note{note}", number + note
        ask(first, "remember", text=(text := f"{signature}: {words}"))
        for node in range(first + 1, first + 1 + len(nodes)):
            found = ask(node, "recall", query=f"{signature} {words}", k=10).get("memories", [])
            if text not in [memory["text"] for memory in found]:
                outcome.faults.append(f"{signature} was not recalled by node {node % len(nodes)}.")
    for connection in nodes:
        connection.close()
    return outcome


def run(url: str, folder: Path, writes: int, settings: Mapping[str, str]) -> Outcome:
    """`url` is an empty database. Each client makes `writes` writes."""
    with ExitStack() as stack:
        owner = stack.enter_context(
            Palace.open(
                folder / "owner", database_url=url, embedding_model="none", background=False
            )
        )
        tokens = [owner.tokens.create(f"user{n}", f"users/{n}") for n in range(USERS)]
        settings = {**settings, "PALACE_DATABASE_URL": url}
        ports = [
            stack.enter_context(served(folder / f"node{n}", settings, "--rate", "1000000"))[1]
            for n in range(NODES)
        ]
        for port in ports:  # so that loading the model is not timed
            connection = HTTPConnection("127.0.0.1", port, timeout=_PATIENCE)
            call(connection, tokens[0], "palace_recall", query="warm up")
            connection.close()
        whole, began = Outcome(), time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            for each in pool.map(
                lambda n: _client(n, tokens[n % USERS], ports, writes), range(CLIENTS)
            ):
                whole.faults += each.faults
                for tool, times in each.milliseconds.items():
                    whole.milliseconds[tool] += times
        whole.seconds = time.perf_counter() - began
        if (stored := owner.count(kind="note")) != CLIENTS * writes:
            whole.faults.append(f"{stored} notes are stored, and {CLIENTS * writes} were written.")
    return whole


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=30, help="for each client (30)")
    parser.add_argument("--no-model", action="store_true", help="recall by keywords alone")
    options = parser.parse_args()
    if options.writes < 1:
        parser.error("--writes must be 1 or more")
    servers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "postgres_server.py"))
    if (programs := servers["find_programs"]()) is None:
        parser.error("This needs PostgreSQL's server, which `make postgres-server` installs.")
    settings = {"PALACE_EMBEDDING_MODEL": "none"} if options.no_model else {}
    if not options.no_model:  # or the nodes would answer by keywords while it is missing
        from palace_providers.models.onnx import MINILM, OnnxEmbedder

        if not (model := OnnxEmbedder(MINILM)).is_installed():
            model.install()
    with (
        servers["PostgresServer"](programs, fsync=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        outcome = run(server.new_database(), Path(folder), options.writes, settings)

    print(f"{NODES} nodes, {CLIENTS} clients, {USERS} users, {outcome.seconds:.1f} s")
    print(f"{'':10}{'calls':>8}{'a second':>10}{'p50 ms':>10}{'p95 ms':>10}")
    everything = [each for times in outcome.milliseconds.values() for each in times]
    for name, times in (*outcome.milliseconds.items(), ("all", everything)):
        p50, p95 = (sorted(times)[int(share * len(times))] for share in (0.5, 0.95))
        print(f"{name:10}{len(times):8}{len(times) / outcome.seconds:10.1f}{p50:10.0f}{p95:10.0f}")
    print(f"{len(outcome.faults)} faults", *outcome.faults[:20], sep="\n")
    return 1 if outcome.faults else 0


if __name__ == "__main__":
    sys.exit(main())
