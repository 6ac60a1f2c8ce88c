"""`palace mcp` as a host runs it."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "assistants.md"
FACT = "The staging database lives in Oslo."


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_the_documented_server_tells_the_next_process(environment, tmp_path, mode, revision):
    example = re.search(r"```json\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    entry = json.loads(example)["mcpServers"]["palace"]
    server = StdioServerParameters(**entry, env=environment | {"PATH": path}, cwd=tmp_path)

    async with Client(server, mode=mode) as client:
        assert client.protocol_version == revision
        assert "palace_recall" in client.instructions
        stored = await client.call_tool("palace_remember", {"text": FACT})
        assert stored.structured_content["outcome"] == "stored"

    async with Client(server, mode=mode) as client:
        first = await client.call_tool("palace_recall", {"query": "gardening"})
        second = await client.call_tool("palace_recall", {"query": "staging database"})
        resource = await client.read_resource("palace://startup")
        prompt = await client.get_prompt("session-start")
    assert FACT in first.content[0].text
    assert first.structured_content["wake_up"] == first.content[0].text
    assert first.structured_content["memories"] == []
    assert len(second.content) == 1
    assert [(m["text"], m.get("scope")) for m in second.structured_content["memories"]] == [
        (FACT, None)
    ]
    assert resource.contents[0].text == prompt.messages[0].content.text == first.content[0].text


@pytest.mark.anyio
@pytest.mark.parametrize(("options", "project"), [((), "shop"), (("--project", "web"), "web")])
async def test_the_project_is_the_repository_unless_named(
    connect, tmp_path, palace, options, project
):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "shop" / "src").mkdir()
    async with connect(*options, cwd=tmp_path / "shop" / "src") as client:
        await client.call_tool("palace_remember", {"text": FACT})
    assert [memory.scope for memory in palace.list()] == [f"projects/{project}"]


SLEEPER = """
import pathlib, time
from palace_core import hookimpl
from palace_core.testing import FakeEmbedder

class Sleeper(FakeEmbedder):
    def embed(self, texts, *, as_queries):
        pathlib.Path("asleep").touch()
        time.sleep(60)
        pathlib.Path("awake").touch()
        return super().embed(texts, as_queries=as_queries)

@hookimpl
def register_models(register):
    register("fake", lambda _: Sleeper())
"""


def test_nothing_waits_for_a_sleeping_model(
    start_wire, install_plugin, environment, tmp_path, palace
):
    install_plugin(SLEEPER)
    environment["PALACE_EMBEDDING_MODEL"] = "fake"
    palace.remember(FACT)
    wire = start_wire()
    wire.send(id=0, method="tools/list")
    assert wire.read()["result"]["tools"]
    wire.call(1, "palace_recall", query="staging database")
    found = wire.read()["result"]
    for number, text in enumerate(["Ada likes tea.", "Bo likes jam."], 2):
        wire.call(number, "palace_remember", text=text)
        assert not wire.read()["result"]["isError"]
    wire.finish()

    assert FACT in found["content"][-1]["text"]
    assert "keyword" in found["content"][-1]["text"].lower()
    assert (tmp_path / "asleep").exists()
    assert not (tmp_path / "awake").exists()
    assert {memory.text for memory in palace.list()} == {FACT, "Ada likes tea.", "Bo likes jam."}


def test_the_model_loads_before_any_request(start_wire, install_plugin, environment, tmp_path):
    install_plugin(SLEEPER)
    environment["PALACE_EMBEDDING_MODEL"] = "fake"
    start_wire()
    deadline = time.monotonic() + 30
    while not (tmp_path / "asleep").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_twenty_pipelined_calls(start_wire, palace):
    palace.remember(FACT)
    wire = start_wire()
    for number in range(20):
        if number % 2:
            wire.call(number, "palace_remember", text=f"Locker {number % 10} is free.")
        elif number % 4:
            wire.call(number, "palace_get", id="no-such-id")
        else:
            wire.call(number, "palace_recall", query="locker")
    replies = [wire.read() for _ in range(20)]
    assert wire.finish()[0] == b""

    assert sorted(reply["id"] for reply in replies) == list(range(20))
    data = {reply["id"]: reply["result"]["structuredContent"] for reply in replies}
    assert ["wake_up" in each for each in data.values()] == [True] + [False] * 19
    for number in range(1, 10, 2):  # each was written twice
        one, other = data[number], data[number + 10]
        assert {one["outcome"], other["outcome"]} == {"stored", "duplicate"}
        assert one["id"] == other["id"]
    assert palace.count() == 6
    assert {r["id"] for r in replies if r["result"]["isError"]} == set(range(2, 20, 4))


def test_any_script_crosses_cp1252_stdio(start_wire, environment):
    environment |= {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    wire = start_wire()
    for text in ("Tôi thích phở ở Hà Nội", "Встреча в четверг", "Ship it 🚀👩‍💻"):
        wire.call(1, "palace_remember", text=text)
        wire.call(2, "palace_get", id=wire.read()["result"]["structuredContent"]["id"])
        assert wire.read()["result"]["structuredContent"]["memories"][0]["text"] == text
    wire.call(3, "palace_remember", text="half \ud83d a pair")
    assert wire.read()["id"] == 3
    wire.call(4, "palace_recall", query="четверг")
    assert "Встреча в четверг" in wire.read()["result"]["content"][0]["text"]
    wire.finish()


NOISY = """
import atexit, os, sys
from palace_core import hookimpl

def shout(when):
    print("printed", when)
    print("dunder", when, file=sys.__stdout__)
    os.write(1, f"written {when}\\n".encode())

shout("on import")
atexit.register(shout, "on exit")

def noise():
    shout("in a tool")
    return "half \\ud83d a pair"

@hookimpl
def register_tools(register):
    register(noise, toolset="default")
"""


def test_a_noisy_plugin_stays_off_the_wire(start_wire, install_plugin):
    install_plugin(NOISY)
    wire = start_wire()
    wire.call(1, "palace_noise")
    assert re.fullmatch("half . a pair", wire.read()["result"]["content"][0]["text"])
    output, errors = wire.finish()
    assert output == b""
    for when in (b"on import", b"in a tool", b"on exit"):
        assert b"printed " + when in errors
        assert b"written " + when in errors


def test_an_unknown_tool_set_is_explained(environment):
    command = [sys.executable, "-m", "palace_cli", "mcp", "--tools", "nonsense"]
    done = subprocess.run(command, env=environment, input=b"", capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"nonsense" in done.stderr
    assert b"Traceback" not in done.stderr
