"""The hooks of Gemini CLI, Copilot CLI, Cursor and OpenCode, and of hosts that borrow others'."""

import io
import json

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_hosts import hooks_client, hooks_detached, stdio
from palace_hosts.hooks_adapters import ADAPTERS

FACT = "The staging database is called heron."


@pytest.fixture
def hook(tmp_path, monkeypatch):
    """Runs the command in this process, and returns the objects that it printed."""
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "copilot"))
    monkeypatch.setattr(hooks_detached, "detach", lambda *_: None)
    monkeypatch.setattr(hooks_client, "_give_up", lambda: None)
    monkeypatch.setattr(hooks_client, "_LAST_RESORT_SECONDS", 0)  # or a timer outlives the test

    def hook(host, name, before=b"", **fields):
        folder = str(tmp_path / "orchard")
        common = {
            "copilot": {"sessionId": host, "timestamp": 1, "cwd": folder},
            "cursor": {"conversation_id": host, "workspace_roots": [folder], "cursor_version": "3"},
        }.get(host, {"session_id": host, "cwd": folder})
        named = ["--event", name] if host == "copilot" else []
        event = common | ({} if named else {"hook_event_name": name}) | fields
        raw = json.dumps({key: value for key, value in event.items() if value is not ...}).encode()
        replies = io.BytesIO()
        monkeypatch.setattr(stdio, "claim_stdio", lambda: (io.BytesIO(before + raw), replies))
        assert "Traceback" not in CliRunner().invoke(main, ["hook", host, *named]).output
        return [json.loads(line) for line in replies.getvalue().splitlines()]

    return hook


def turns(palace):
    return sorted(each.text for each in palace.list(kind="turn"))


def test_cursor_captures_and_recalls(hook, palace):
    two_marks = b"\xef\xbb\xbf" * 2
    assert hook("cursor", "beforeSubmitPrompt", two_marks, prompt=FACT) == [{"continue": True}]
    assert hook("cursor", "afterAgentResponse", text="I will use that name.") == []
    assert turns(palace) == ["I will use that name.", FACT]
    assert {each.scope for each in palace.list()} == {"projects/orchard"}
    question = "What is the staging database called?"
    (answer,) = hook("cursor", "beforeSubmitPrompt", conversation_id="b", prompt=question)
    assert answer["continue"] is True and "called heron" in answer["additional_context"]


def test_cursor_is_told_what_fixed_an_error(hook):
    def run(line, code=0, **more):
        printed = {"exitCode": code, "stdout": "Error: the schema is out of date" if code else ""}
        call = {"tool_name": "Shell", "tool_input": {"command": line}}
        return hook("cursor", "postToolUse", **call, tool_output=json.dumps(printed), **more)

    assert [run("sh build.sh", 3), run("sh migrate.sh"), run("sh build.sh")] == [[], [], []]
    assert "sh migrate.sh" in run("sh build.sh", 3, conversation_id="b")[0]["additional_context"]


@pytest.mark.parametrize(
    ("host", "name", "fields"),
    [
        ("claude-code", "beforeSubmitPrompt", {"cursor_version": "3.20.17"}),
        ("claude-code", "UserPromptSubmit", {"cursor_version": "3.20.17"}),
        ("claude-code", "UserPromptSubmit", {"timestamp": "2026-12-29T23:09:57.023Z"}),
        ("claude-code", ..., {"hookEventName": "user_prompt_submit", "sessionId": "grok"}),
        ("cursor", "beforeSubmitPrompt", {"hookEventName": "user_prompt_submit"}),
        ("copilot", "userPromptSubmitted", {"sessionId": ..., "session_id": "vs-code"}),
        ("copilot", "userPromptSubmitted", {"agentId": "a sub-agent"}),
        ("gemini", "PreCompress", {"trigger": "auto"}),
        ("gemini", "AnEventOfNextYear", {}),
    ],
)
def test_what_is_not_the_users_own_host_opens_no_store(hook, home, host, name, fields):
    assert hook(host, name, prompt=FACT, **fields) == []
    assert not home.exists()


@pytest.mark.parametrize("variable", ["GROK_HOOK_EVENT", "PALACE_NO_HOOKS"])
def test_variables_that_silence_a_hook(hook, home, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert (hook("claude-code", "UserPromptSubmit", prompt=FACT), home.exists()) == ([], False)


def test_claude_code_is_known_by_its_transcript_whatever_else_it_sends(hook, palace, tmp_path):
    log = str(tmp_path / "projects" / "-orchard" / "a.jsonl")
    hook("claude-code", "UserPromptSubmit", prompt=FACT, timestamp="now", transcript_path=log)
    assert turns(palace) == [FACT]


def test_gemini_keeps_only_what_was_typed(hook, palace):
    attached = "\n--- Content from referenced files ---\nContent from @a.txt:\nNot typed"
    prompt = f"<hook_context>&lt;palace-memory&gt;\nOld</hook_context>\n\n{FACT}{attached}"
    hook("gemini", "BeforeAgent", prompt=prompt)
    hook("gemini", "AfterAgent", prompt=prompt, prompt_response="I will use that name.")
    assert turns(palace) == ["I will use that name.", FACT]


def test_the_user_sees_one_line_unless_that_is_switched_off(hook, palace, monkeypatch):
    assert hook("codex", "SessionStart") == []
    palace.remember("Prefers tabs", kind="preference")
    assert hook("codex", "SessionStart")[0]["systemMessage"] == "Palace: recalled 1 memory."
    line, context = hook("copilot", "sessionStart")
    assert line == {"type": "progress", "message": "Palace: recalled 1 memory."}
    assert "Prefers tabs" in context["additionalContext"]
    monkeypatch.setenv("PALACE_HOOKS_ANNOUNCE", "false")
    assert list(hook("gemini", "SessionStart")[0]) == ["hookSpecificOutput"]


def test_a_wrong_setting_for_the_line_costs_no_context(hook, palace, monkeypatch):
    palace.remember("Prefers tabs", kind="preference")
    monkeypatch.setenv("PALACE_HOOKS_ANNOUNCE", "perhaps")
    (answer,) = hook("codex", "SessionStart")
    assert "failed" in answer["systemMessage"] and "tabs" in str(answer["hookSpecificOutput"])


def test_the_wake_up_follows_a_compaction_with_the_next_prompt(hook, palace):
    palace.remember("Prefers tabs", kind="preference")
    hook("copilot", "sessionStart")
    assert hook("copilot", "preCompact", trigger="auto") == []
    assert "Prefers tabs" in str(hook("copilot", "userPromptSubmitted", prompt="Go on"))
    assert hook("copilot", "userPromptSubmitted", prompt="Go on") == []


@pytest.mark.parametrize("value", [None, 7, "\0\ud800", [[]], {"a": None}, "x" * 5000])
@pytest.mark.parametrize("host", ADAPTERS)
def test_a_field_may_hold_anything(host, value):
    fields = (
        *("sessionId", "session_id", "conversation_id", "workspace_roots", "transcript_path"),
        *("transcriptPath", "text", "prompt", "tool_name", "tool_input", "tool_response"),
        *("tool_output", "toolName", "toolArgs", "toolResult", "error"),
    )
    for name in [*ADAPTERS[host].events, "PostToolUse"]:
        event = ADAPTERS[host].event(dict.fromkeys(fields, value) | {"hook_event_name": name})
        assert event is None or isinstance(event.session_id, str)


@pytest.mark.parametrize("logged", range(1, 7))
def test_a_log_that_lags_behind_a_stop_loses_nothing(hook, palace, tmp_path, logged):
    def call(id, code):
        began = {"toolCallId": id, "toolName": "bash", "arguments": {"command": "sh build.sh"}}
        result = {"content": f"<shellId: 0 completed with exit code {code}>"}
        yield "tool.execution_start", began
        yield "tool.execution_complete", {"toolCallId": id, "result": result}

    events = [("user.message", {"content": FACT}), *call("a", 3), *call("b", 0)]
    events.append(("assistant.message", {"content": "The build passes now."}))
    lines = [
        json.dumps({"type": kind, "data": data, "timestamp": f"2026-03-30T10:28:0{n}Z"}) + "\n"
        for n, (kind, data) in enumerate(events)
    ]
    log = tmp_path / "events.jsonl"
    for written in (lines[:logged], lines):
        log.write_text("".join(written), encoding="utf-8")
        hook("copilot", "agentStop", transcriptPath=str(log))
    assert turns(palace) == ["The build passes now.", FACT]
    (command,) = palace.list(kind="command")
    assert "ran 2 times, failed 1" in command.text
