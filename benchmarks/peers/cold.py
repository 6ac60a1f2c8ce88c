"""Times whole processes: a search, the wake-up hook, and an MCP server up to its first result."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.measuring import peak_memory
from benchmarks.peers.adapters import K
from benchmarks.peers.systems import JobError, System

MCP_SERVERS = ("palace", "mempalace")
_AFTER_HOOK = 2
"""Seconds for the process that the hook detaches to end, so that it slows nothing else."""
_LEAST_REPLY = 300
"""Characters. Any real result has more, and "nothing found" has fewer."""


def typical(seconds: Sequence[float]) -> float:
    """The first is not counted, as it compiles bytecode and fills the page cache."""
    return statistics.median(seconds[1:])


def search(system: System, folder: Path, question: str) -> float:
    """By its command if it has one, and else by a script that opens, searches and ends."""
    commands = {
        "palace": ["--home", str(folder), "recall", question, "-k", str(K)],
        "mempalace": ["--palace", str(folder), "search", question, "--results", str(K)],
    }
    if system.name in commands:
        return _command(system, commands[system.name], "", _LEAST_REPLY)
    start = time.perf_counter()
    if not system.work("once", folder, system.own_embedder, question=question):
        raise JobError(f"{system.title} found nothing.")
    return time.perf_counter() - start


def wake_up(palace: System, folder: Path, session: str) -> float:
    event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": session}
    given = json.dumps(event | {"cwd": tempfile.gettempdir()})
    seconds = _command(palace, ["--home", str(folder), "hook", "claude-code"], given, 1)
    time.sleep(_AFTER_HOOK)
    return seconds


def _command(system: System, arguments: list[str], given: str, least_reply: int) -> float:
    command = [str(system.program(system.name)), *arguments]
    environment = system.environment
    with system.log.open("wb") as log:
        start = time.perf_counter()
        done = subprocess.run(
            command,
            input=given.encode(),
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=tempfile.gettempdir(),
            env=environment,
        )
        seconds = time.perf_counter() - start
    if done.returncode or len(done.stdout) < least_reply:
        raise system.failure(f"{arguments[2]}, which printed {done.stdout[:300]!r}")
    return seconds


def serve(system: System, folder: Path, questions: Sequence[str]) -> tuple[float, float | None]:
    """Seconds from the spawn to the first question's result, and peak memory after the last."""
    program, arguments, tool, limit = {
        "palace": ("palace", ["--home", str(folder), "mcp"], "palace_recall", "k"),
        "mempalace": ("mempalace-mcp", ["--palace", str(folder)], "mempalace_search", "limit"),
    }[system.name]
    command, pipe = [str(system.program(program)), *arguments], subprocess.PIPE
    place: dict[str, Any] = {"cwd": tempfile.gettempdir(), "env": system.environment}
    start = time.perf_counter()
    with (
        system.log.open("wb") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, **place) as server,
    ):

        def send(method: str, number: int | None = None, **params: object) -> Any:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "method": method, "params": params}
            numbered = message if number is None else message | {"id": number}
            server.stdin.write(json.dumps(numbered).encode() + b"\n")
            server.stdin.flush()
            if number is None:
                return None
            replies = map(json.loads, server.stdout)
            reply: dict[str, Any] = next((r for r in replies if r.get("id") == number), {})
            if "result" not in reply or reply["result"].get("isError"):
                raise system.failure(f"{method}, which gave {reply}")
            return reply["result"]

        client = {"name": "bench", "version": "1"}
        send("initialize", 1, protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send("notifications/initialized")
        send("tools/list", 2)
        first = send("tools/call", 3, name=tool, arguments={"query": questions[0], limit: K})
        seconds = time.perf_counter() - start
        if len(first["content"][-1]["text"]) < _LEAST_REPLY:
            raise system.failure(f"its first search, which gave {first}")
        for number, question in enumerate(questions[1:], start=4):
            send("tools/call", number, name=tool, arguments={"query": question, limit: K})
        return seconds, peak_memory(server.pid)
