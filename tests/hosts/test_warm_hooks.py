"""A hook beside a process that has the store open already."""

import io
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_core import hookimpl
from palace_hosts import hooks_answers, hooks_client, hooks_detached, hooks_server, stdio
from palace_hosts.hooks_server import HookServer

ASKED = "Which database is staging?"


def addresses(home):
    return list((home / hooks_client.ADDRESSES).glob("*.json"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def turns(palace):
    palace.catch_up()
    return [each.text for each in palace.list(kind="turn", order="written")]


@pytest.fixture(autouse=True)
def _settings(_private_environment, monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("PALACE_TIMEZONE", "UTC")


@pytest.fixture
def hook(tmp_path, monkeypatch):
    """Runs the command in this process. Returns its context, and whether it opened the store."""
    opened, open_store = [], hooks_answers.open_store
    monkeypatch.setattr(hooks_answers, "open_store", lambda h: opened.append(h) or open_store(h))
    monkeypatch.setattr(hooks_detached, "detach", lambda *_: None)
    monkeypatch.setattr(hooks_client, "_give_up", lambda: None)
    monkeypatch.setattr(hooks_client, "_LAST_RESORT_SECONDS", 0)
    monkeypatch.setattr(hooks_client, "_GREETING_SECONDS", 30)
    monkeypatch.setattr(hooks_client, "_ANSWER_SECONDS", 30)

    def hook(name="UserPromptSubmit", **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(tmp_path)} | fields
        streams = io.BytesIO(json.dumps(event).encode()), io.BytesIO()
        monkeypatch.setattr(stdio, "claim_stdio", lambda: streams)
        opened.clear()
        assert "Traceback" not in CliRunner().invoke(main, ["hook", "claude-code"]).output
        return streams[1].getvalue().decode(), "alone" if opened else "warm"

    return hook


@pytest.fixture
def warm(open_palace, home):
    def warm(*plugins):
        palace = open_palace(plugins=plugins)
        palace.remember("The staging database is called heron")
        server = stack.enter_context(closing(HookServer(home, lambda: palace)))
        eventually(lambda: addresses(home))
        return palace, server

    with ExitStack() as stack:
        yield warm


@pytest.mark.parametrize("socket_files", {sys.platform != "win32", False})
def test_the_result_is_the_same_either_way(hook, warm, tmp_path, monkeypatch, socket_files):
    monkeypatch.setattr(hooks_server, "_HAS_SOCKET_FILES", socket_files)
    events = [
        {"name": "UserPromptSubmit", "prompt": ASKED},
        {"name": "UserPromptSubmit", "prompt": ASKED},
        {"name": "Stop", "last_assistant_message": "It is heron 🐦"},
        {"name": "Stop", "last_assistant_message": "It is heron 🐦"},
        {"name": "SessionStart", "source": "compact"},
    ]
    palace, _ = warm()
    outputs, ways = zip(*(hook(**event) for event in events), strict=True)
    assert (set(ways), "heron" in outputs[0], outputs[1]) == ({"warm"}, True, "")

    monkeypatch.setenv("PALACE_HOME", str(other := tmp_path / "other"))
    with type(palace).open(other, background=False) as alone:
        alone.remember("The staging database is called heron")
        assert [hook(**event) for event in events] == [(each, "alone") for each in outputs]
        assert turns(alone) == turns(palace) == [ASKED, ASKED, "It is heron 🐦"]


@pytest.mark.parametrize("change", ["variable", "file", "package", "code", "database", "folder"])
def test_a_process_that_might_answer_otherwise_does_not(
    hook, warm, home, install, monkeypatch, change
):
    palace, server = warm()
    fields = {"cwd": "."} if change == "folder" else {}
    if change == "variable":
        monkeypatch.setenv("PALACE_CAPTURE", "false")
    elif change == "file":
        (home / "config.toml").write_text("capture = false", encoding="utf-8")
    elif change == "package":
        install("extra", "")
    elif change == "code":
        server._started = Path(hooks_server.__file__).stat().st_mtime - 1
    elif change == "database":
        server._database = -1
    output, way = hook(prompt=ASKED, **fields)
    assert ("heron" in output, way) == (True, "alone")
    assert turns(palace) == [ASKED] * (change not in ("variable", "file"))


class Stall:
    """Holds up the warm process, at one hook, until it is let go."""

    def __init__(self, at):
        self.at, self.is_armed, self.go = at, False, threading.Event()
        self.thread = None

    def _wait(self, at):
        if self.is_armed and at == self.at:
            self.is_armed, self.thread = False, threading.current_thread()
            self.channel.shutdown(socket.SHUT_RDWR)  # as when the hook's patience has run out
            self.go.wait(60)

    @hookimpl
    def prompt_sections(self):
        self._wait("recall")

    @hookimpl
    def check_write(self):
        self._wait("guard")

    @hookimpl
    def after_capture(self):
        self._wait("stored")


@pytest.mark.parametrize(
    ("name", "at"),
    [*(("UserPromptSubmit", at) for at in ("recall", "guard", "stored")), ("Stop", "guard")],
)
def test_nothing_is_lost_or_doubled_when_it_stalls_and_later_goes_on(hook, warm, name, at):
    palace, server = warm(stall := Stall(at))
    serve = server._serve
    server._serve = lambda channel: setattr(stall, "channel", channel) or serve(channel)
    stall.is_armed = True
    output, way = hook(name, prompt=ASKED, last_assistant_message=ASKED)
    assert (way, "heron" in output) == ("alone", name != "Stop")
    hook(prompt="Carry on")
    stall.go.set()
    stall.thread.join()
    assert turns(palace) == [ASKED, "Carry on"]


def test_a_fault_in_the_warm_process_alone_costs_nothing(hook, warm):
    class Broken:
        @hookimpl
        def check_write(self, draft):
            assert draft.kind != "turn"

    palace, _ = warm(Broken())
    output, _ = hook(prompt=ASKED)
    assert ("heron" in output, "failed" in output, turns(palace)) == (True, False, [ASKED])


def test_each_side_must_show_its_key(hook, warm, home):
    palace, _ = warm()
    (file,) = addresses(home)
    address, key, proof = json.loads(file.read_bytes())
    if sys.platform != "win32":
        assert [each.stat().st_mode & 0o077 for each in (file, Path(address).parent)] == [0, 0]
    for wrong in ([address, "other", proof], [address, key, "other"], "damaged"):
        file.write_text(json.dumps(wrong), encoding="utf-8")
        assert hook(prompt=ASKED)[1] == "alone"
    assert turns(palace) == [ASKED] * 3


def test_an_address_that_is_no_socket_is_not_cleared_away(tmp_path):
    (notes := tmp_path / "notes.md").write_text("Mine", encoding="utf-8")
    (file := tmp_path / "a.json").write_text(json.dumps([str(notes), "k", "p"]), encoding="utf-8")
    assert hooks_client.exchange(str(file), None) == []
    assert notes.read_text(encoding="utf-8") == "Mine"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="It stops a process.")
def test_beside_a_real_server_that_is_stopped_goes_on_and_is_killed(palace, home):
    import signal

    palace.remember("The staging database is called heron")
    command = [sys.executable, "-P", "-m", "palace_cli"]

    def hook(session):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": ASKED}
        done = subprocess.run(
            [*command, "hook", "codex"],
            input=json.dumps(event).encode(),
            capture_output=True,
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        )
        assert (done.returncode, b"heron" in done.stdout) == (0, True), done.stderr
        return {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}

    with subprocess.Popen([*command, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mcp:
        try:
            mcp.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            mcp.stdin.flush()
            mcp.stdout.readline()
            eventually(lambda: addresses(home))
            assert not hook("warm") & {b"click", b"palace_core", b"dataclasses"}
            mcp.send_signal(signal.SIGSTOP)
            assert (b"palace_core" in hook("stopped"), addresses(home)) == (True, [])
            mcp.send_signal(signal.SIGCONT)
            eventually(lambda: addresses(home))
            folder = Path(json.loads(addresses(home)[0].read_bytes())[0]).parent
        finally:
            mcp.kill()
    assert (b"palace_core" in hook("killed"), addresses(home), folder.exists()) == (True, [], False)
    assert turns(palace) == [ASKED] * 3
