"""Palace inside the real OpenClaw, connected by `palace setup` alone."""

import json
import re
import shlex
from http.client import HTTPConnection
from pathlib import Path

import pytest

from palace_core import Caller, Message

pytestmark = pytest.mark.hosts

PAGE = Path(__file__).resolve().parents[3] / "docs/hosts.md"
EXAMPLE, LINK = re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def turns(palace):
    return sorted((m.scope, m.speaker, m.text) for m in palace.list(kind="turn", limit=100))


def test_the_manuals_example_carries_a_fact_to_a_new_conversation(openclaw, model, palace):
    model.script = [("tool_call", {"id": "palace_remember", "args": {"text": "Sails a lot."}})]

    outputs = [openclaw.run(*shlex.split(line)) for line in EXAMPLE.splitlines()]

    assert "Halcyon Drift" in outputs[-1]
    assert "Noted." not in model.shown("assistant"), "it was not a new conversation"
    assert re.search("## Profile.*Halcyon Drift.*</palace-memory>", model.shown("system"))
    assert "Use memory_search" in model.shown("system")
    assert [note.text for note in palace.list(kind="note")] == ["Sails a lot."]
    assert turns(palace) == [
        ("", "assistant", "Noted."),
        ("", "assistant", "Noted."),
        ("", "user", "My boat is called Halcyon Drift."),
        ("", "user", "What is my boat called?"),
    ]


def test_the_workspace_is_taken_in_and_synced_lines_reach_the_model(openclaw, model, palace):
    workspace = openclaw.config.with_name("workspace")
    (workspace / "memory").mkdir(parents=True)
    (workspace / "memory/2026-01-02.md").write_text("The ketch is at Ostend.", encoding="utf-8")
    ask = "openclaw", "agent", "--local", "--session-id"
    openclaw.run("palace", "setup", "openclaw")

    openclaw.run(*ask, "monday", "--message", "Where is the ketch?")

    assert "at Ostend" in model.shown("user")
    soul = (workspace / "SOUL.md").read_text(encoding="utf-8")
    assert palace.latest("soul", "main").text == soul.strip()
    assert palace.count(source=str((workspace / "AGENTS.md").resolve())) > 1
    assert palace.review() == []

    note = palace.remember("Invoices go out on the 25th").memory
    openclaw.run("palace", "sync")
    openclaw.run(*ask, "tuesday", "--message", "Hello")

    assert f"[palace:{note.id[:8]}] Invoices" in model.shown("system")
    assert palace.count(contains="Invoices") == 1


def test_the_loader_accepts_the_plugin_and_its_removal(openclaw):
    def inspect(name, *options):
        return json.loads(openclaw.run("openclaw", "plugins", "inspect", name, "--json", *options))

    openclaw.run("palace", "setup", "openclaw")
    report = inspect("palace", "--runtime")

    (notice,) = report["diagnostics"]
    assert "can't verify where this plugin came from" in notice["message"]
    assert report["plugin"]["status"] == "loaded"
    assert report["plugin"]["memorySlotSelected"]
    assert {hook["name"] for hook in report["typedHooks"]} == {
        "before_prompt_build",
        "agent_end",
        "before_compaction",
        "before_reset",
        "session_end",
    }
    tools = {name for tool in report["tools"] for name in tool["names"]}
    assert tools == {"memory_search", "memory_get", "palace_remember"}

    openclaw.run(*shlex.split(LINK))
    assert inspect("palace", "--runtime")["diagnostics"] == []

    openclaw.run("palace", "setup", "openclaw", "--remove")
    openclaw.run("openclaw", "plugins", "uninstall", "palace", "--force")
    assert inspect("memory-core")["plugin"]["enabled"]


def test_with_an_allow_list_setup_alone_leaves_no_diagnostics(openclaw):
    openclaw.configure("plugins", "allow", value=["memory-core"])
    openclaw.run("palace", "setup", "openclaw")

    inspected = openclaw.run("openclaw", "plugins", "inspect", "palace", "--runtime", "--json")

    assert json.loads(inspected)["plugin"]["status"] == "loaded"
    assert json.loads(inspected)["diagnostics"] == []


def test_a_gateway_shares_the_owners_memory_and_keeps_others_apart(openclaw, model, palace):
    def say(key, text, channel="webchat"):
        headers = {
            "Authorization": f"Bearer {openclaw.token}",
            "Content-Type": "application/json",
            "x-openclaw-session-key": f"agent:main:{key}",
            "x-openclaw-message-channel": channel,
        }
        body = {"model": "openclaw", "messages": [{"role": "user", "content": text}]}
        connection = HTTPConnection("127.0.0.1", openclaw.port, timeout=300)
        connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        reply = connection.getresponse().read().decode()
        connection.close()
        assert "Noted." in reply
        openclaw.wait_for(lambda: text in [said for *_, said in turns(palace)])

    def call(method, **params):
        options = ("--params", json.dumps(params), "--json", "--timeout", "120000")
        return json.loads(openclaw.run("openclaw", "gateway", "call", method, *options))

    elsewhere = palace.conversation(Caller(host="hermes", session="earlier"))
    elsewhere.capture([Message("user", "The shed key is under the heron statue.")])
    (stored,) = palace.list()
    openclaw.configure("tools", "toolSearch", value=False)
    openclaw.run("palace", "setup", "openclaw")

    with openclaw.gateway():
        model.script = [
            ("memory_search", {"query": "shed key", "maxResults": 3}),
            ("memory_get", {"path": stored.id[:8]}),
            ("palace_remember", {"text": "Answer in haiku.", "kind": "preference"}),
        ]
        say("main", "Look around.")
        assert "Use memory_search" in model.shown("system")
        assert model.shown("tool").count("heron statue") == 2
        assert [m.scope for m in palace.list(kind="preference")] == [""]

        say("telegram:direct:42", "My salary is 91000 crowns.", "telegram")
        assert "heron" not in model.shown()

        model.script = [("memory_search", {"query": "salary shed key"})]
        say("telegram:group:-7", "What is my salary?", "telegram")
        assert "91000" not in model.shown()
        assert "heron" not in model.shown()

        # The way that OpenClaw's own apps speak.
        call("chat.send", sessionKey="agent:main:main", message="And again.", idempotencyKey="1")
        openclaw.wait_for(lambda: ("", "user", "And again.") in turns(palace))
        assert "haiku" not in model.shown("system")
        assert call("sessions.compact", key="agent:main:main")["compacted"]
        say("main", "Carry on.")
        assert "haiku" in model.shown("system")

        call("sessions.reset", key="agent:main:telegram:direct:42")
        say("telegram:direct:42", "Remind me of my salary.", "telegram")
        assert "Noted." not in model.shown("assistant"), "it was not reset"
        assert re.search("## Profile.*91000", model.shown("system"))

    assert [(scope, text) for scope, speaker, text in turns(palace) if speaker == "user"] == [
        ("", "And again."),
        ("", "Carry on."),
        ("", "Look around."),
        ("", "The shed key is under the heron statue."),
        ("chats/telegram:-7", "What is my salary?"),
        ("users/telegram:42", "My salary is 91000 crowns."),
        ("users/telegram:42", "Remind me of my salary."),
    ]
    report = palace.ingest(openclaw.folder / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    assert (report.added, report.unchanged) == (0, 12)
