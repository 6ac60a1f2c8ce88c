"""The real coding agents, each driven against a scripted model (make test-coding-agents)."""

import json
import os
import shlex
import sys
import time

import pytest

from palace_core import Palace
from tests.hosts.coding_agents.machine import MODULES, Machine, program
from tests.hosts.coding_agents.scripted import Model

pytestmark = [pytest.mark.hosts, pytest.mark.skipif(os.name == "nt", reason="It needs a shell.")]

RING = ["claude-code", "gemini", "opencode", "copilot", "opencode2", "codex"]
FACT, REPLY = "The staging database is called heron.", "I have migrated it, and the build passes."
BUILD, MIGRATE = (("shell", {"command": f"sh {name}.sh"}) for name in ("build", "migrate"))
TASK = {"description": "Look", "prompt": "Count the pear trees."}
SUB_AGENTS = {
    "copilot": ("task", TASK | {"agent_type": "general-purpose", "name": "n", "mode": "sync"}),
    "opencode": ("task", TASK | {"subagent_type": "general"}),
    "opencode2": ("subagent", TASK | {"agent": "general"}),
}


@pytest.fixture
def machine(tmp_path):
    assert MODULES.exists(), "Run `make test-coding-agents`, which installs the agents."
    with Model() as model:
        yield Machine(tmp_path, model)
        model.shutdown()


def set_up(machine, host, *options):
    return machine.run("palace", "setup", host.removesuffix("2"), *options)


def stored(home):
    with Palace.open(home, embedding_model="none", background=False) as palace:
        assert palace.status().failures == []
        memories = [each for kind in ("turn", "command") for each in palace.list(kind=kind)]
        # OpenCode puts quotes around a prompt from its command line.
        return sorted((each.scope, each.speaker or "", each.text.strip('"')) for each in memories)


@pytest.mark.parametrize(("told", "asked"), list(zip(RING, [*RING[1:], RING[0]], strict=True)))
def test_one_host_is_told_and_another_recalls(machine, tmp_path, told, asked):
    build = "test -e migrated || { echo 'Error: the ledger schema is out of date'; exit 3; }"
    machine.write("../orchard/build.sh", build)
    machine.write("../orchard/migrate.sh", "touch migrated")
    set_up(machine, told)
    delegating = [SUB_AGENTS[told], "There are nine."] if told in SUB_AGENTS else []
    machine.ask(told, FACT, BUILD, MIGRATE, BUILD, *delegating, REPLY)

    # A reply that is not yet logged at Stop is left to the process that SessionEnd detaches.
    for _ in range(120):
        if any(text == REPLY for *_, text in stored(machine.home / ".palace")):
            break
        time.sleep(0.5)
    captured = stored(machine.home / ".palace")
    assert {scope for scope, _, _ in captured} == {"projects/orchard"}
    assert [turn[1:] for turn in captured if turn[1]] == [("assistant", REPLY), ("user", FACT)]
    assert any("`sh build.sh` (ran 2 times, failed 1," in text for *_, text in captured)
    # Its logs add nothing to that, and alone they give the same.
    set_up(machine, told, "--logs")
    assert stored(machine.home / ".palace") == captured
    logs = json.loads(set_up(machine, told, "--dry-run", "--json"))["logs"]
    with Palace.open(tmp_path / "other", embedding_model="none", background=False) as other:
        other.ingest(*logs, wait=False)
    assert stored(tmp_path / "other") == captured

    (machine.project / "migrated").unlink()
    set_up(machine, asked)
    printed = machine.ask(asked, "What is the staging database called?", BUILD, "It is that one.")
    first, last = (json.dumps(each) for each in machine.model.requests if each.get("tools"))
    assert "called heron" in first and "met before" not in first
    assert last.count("called heron") == first.count("called heron")
    assert "sh migrate.sh" in last.partition("met before")[2]
    if asked in ("gemini", "copilot"):  # the others show it only in their interactive mode
        assert "Palace: recalled" in printed
    assert not [text for *_, text in stored(machine.home / ".palace") if "palace-memory" in text]


def test_palace_run_gives_codex_the_context(machine):
    machine.run("palace", "remember", "Prefers tabs", "--kind", "preference")
    machine.model.script = [REPLY]
    machine.run("palace", "run", program("codex"), "exec", "Hello")
    assert "Prefers tabs" in json.dumps(machine.model.requests)
    assert not list(machine.home.glob(".codex/*.config.toml"))


def test_copilot_runs_claude_codes_hooks_and_nothing_is_captured(machine):
    machine.variables["COPILOT_ALLOW_ALL"] = "true"  # which trusts the project's hooks
    set_up(machine, "claude-code")
    settings = json.loads((machine.home / ".claude/settings.json").read_bytes())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "touch ran"}]})
    machine.write("../orchard/.claude/settings.json", settings)
    assert "Palace" not in machine.ask("copilot", FACT, REPLY)
    assert (machine.project / "ran").exists()
    assert stored(machine.home / ".palace") == []


@pytest.mark.parametrize(("host", "name"), [("claude-code", "haiku"), ("codex", "gpt-6-luna")])
def test_an_agent_as_the_chat_model(machine, host, name):
    command = host.partition("-")[0]
    # Codex's own config is ignored, so the scripted model is named on its command line.
    provider = ["=s", "s.s.name=s", f"s.s.base_url={machine.model.url}/v1"]
    options = " ".join(f"-c model_provider{each}" for each in provider) if host == "codex" else ""
    line = f'exec {shlex.quote(str(program(host)))} "$@" {options}'
    machine.write(f"bin/{command}", f"#!/bin/sh\n{line}")
    (machine.home / "bin" / command).chmod(0o755)
    machine.variables["PATH"] = f"{machine.home / 'bin'}:{machine.variables['PATH']}"
    machine.variables["PALACE_CHAT_MODEL"] = f"{command}:{name}"
    machine.write("private.txt", "Not for any model")
    set_up(machine, host)

    prompt = f"/clear Summarise @{machine.home / 'private.txt'}"
    code = f"import palace_core as p; print(p.Palace.open().ask('Be brief.', {prompt!r}))"
    assert machine.run(sys.executable, "-c", code).strip() == "Aside"
    (request,) = machine.model.requests
    sent = json.dumps(request)
    assert request["tools"] == [] and name in request["model"]
    assert "Be brief." in sent and prompt in sent and "Not for any model" not in sent
    assert list(machine.home.rglob("*.jsonl")) == [] and stored(machine.home / ".palace") == []
    assert "1 of 50 calls today" in machine.run("palace", "status")
