"""The logs of Gemini CLI, Copilot CLI, Cursor and OpenCode 2, in the shapes that they write."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

AT = "2026-03-30T10:28:04Z"
GEMINI = {"sessionId": "g", "projectHash": "ab12cd34ef", "kind": "main"}


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (path := tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        path.write_text("\n".join(texts) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def ingest(palace, tmp_path):
    """Returns the turns in the order of writing. Reading again must add nothing."""

    def ingest(damaged=0, under=""):
        report = palace.ingest(tmp_path / "logs" / under, wait=False)
        assert {each.reason for each in report.skipped} <= {"hidden"}
        assert report.left_out.get("damaged", 0) == damaged
        assert palace.ingest(tmp_path / "logs" / under, wait=False).added == 0
        assert not {"code", "document"} & {each.kind for each in palace.list()}
        return [each.text for each in sorted(palace.list(kind="turn"), key=lambda m: m.serial)]

    return ingest


def message(id, kind, content, **more):
    return {"id": id, "timestamp": AT, "type": kind, "content": content} | more


def test_gemini(write, ingest, palace):
    told = "<untrusted_context>\nOutput: Error: no schema\nExit Code: 3\n</untrusted_context>"
    call = {"name": "run_shell_command", "args": {"command": "make build"}, "status": "scheduled"}
    result = [{"functionResponse": {"response": {"output": told}}}]
    ran = call | {
        "status": "error",
        "result": result,
    }
    write("tmp/orchard/.project_root", "/srv/orchard")
    write("tmp/orchard/tool-outputs/a.txt", "What a tool printed")
    write(
        "tmp/orchard/chats/g/s.jsonl", GEMINI | {"kind": "subagent"}, message("s", "user", "Look")
    )
    write(
        "tmp/orchard/chats/session-1.jsonl",
        GEMINI,
        message("0", "user", [{"text": "<session_context>\nThis is the Gemini CLI."}]),
        message("1", "user", [{"text": "Build it"}, {"text": "<hook_context>Old</hook_context>"}]),
        message("2", "gemini", "", toolCalls=[call]),
        message("2", "gemini", "Let me run the build.", toolCalls=[ran]),
        message("2b", "gemini", "It does not build.", thoughts=[{"subject": "Hm"}]),
        '{"id": "damaged',
        message("3", "user", [{"text": "A prompt that was taken back"}]),
        {"$rewindTo": "3"},
        message("4", "user", "A template", displayContent=[{"text": "/review the sorter"}]),
        message("5", "user", [{"text": "<state_snapshot>So far</state_snapshot>"}]),
        message("6", "user", [{"text": "Build it"}]),
        {"$patch": {"removeIds": ["1", "2", "4"]}},
        message("7", "info", "Compressed"),
        message("8", "user", [{"text": "Carry on"}]),
    )
    assert ingest(damaged=1) == ["Build it", "It does not build.", "/review the sorter", "Carry on"]
    (error,) = palace.list(kind="error")
    assert error.scope == "projects/orchard"
    assert error.text == "`make build` failed: Error: no schema"


def test_geminis_older_log_may_grow_and_is_no_other_projects(write, ingest, palace):
    said = [message(str(n), ("user", "gemini")[n % 2], f"Words {n}") for n in range(6)]
    write("session-1.json", json.dumps(GEMINI | {"messages": said[:4]}, indent=2))
    assert len(ingest()) == 4
    write("session-1.json", json.dumps(GEMINI | {"messages": said}, indent=2))
    assert ingest() == [f"Words {n}" for n in range(6)]
    assert {each.scope for each in palace.list()} == {"projects/gemini-ab12cd34"}


def test_copilot(write, ingest, palace):
    def event(kind, **data):
        return {"type": kind, "data": data, "id": kind, "timestamp": AT}

    write("session-state/c/workspace.yaml", "id: c")
    write("session-state/c/checkpoints/index.md", "# Checkpoints")
    write(
        "session-state/c/events.jsonl",
        event("session.start", sessionId="c", context={"cwd": "/srv/orchard", "branch": "pears"}),
        event("user.message", content="Add a sorter", transformedContent="<x>Add a sorter"),
        event("user.message", content="How to read PDFs", source="skill-pdf"),
        event("user.message", content="Keep going", isAutopilotContinuation=True),
        event("assistant.message", content="A sub-agent's answer") | {"agentId": "a"},
        event(
            "tool.execution_start", toolCallId="1", toolName="create", arguments={"path": "a.py"}
        ),
        event("tool.execution_complete", toolCallId="1", success=True),
        event(
            "tool.execution_start", toolCallId="2", toolName="bash", arguments={"command": "make"}
        ),
        event("tool.execution_complete", toolCallId="2", success=False, error={"code": "rejected"}),
        event("next.year", content="Unknown"),
        "\0\0{",
        event("assistant.message", content="The sorter is in a.py.", reasoningText="Hm"),
    )
    assert ingest(damaged=1) == ["Add a sorter", "The sorter is in a.py."]
    assert [each.text for each in palace.list(kind="change")] == [
        "Files changed on branch pears: a.py"
    ]
    assert palace.list(kind="command") == []


def test_cursor(write, ingest, palace, tmp_path):
    def said(role, text, *more):
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *more]}}

    (project := tmp_path / "my.code" / "pear-sorter").mkdir(parents=True)
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
    time = "<timestamp>Sunday, Aug 23, 2026, 9:00 PM (UTC-7)</timestamp>\n"
    shell = {"type": "tool_use", "name": "Shell", "input": {"command": "make"}}
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": "sort.py"}}
    write(f".cursor/projects/{slug}/terminals/1.txt", "What a terminal printed")
    write(
        f".cursor/projects/{slug}/agent-transcripts/c/subagents/s.jsonl",
        said("user", "Look around"),
    )
    write(
        f".cursor/projects/{slug}/agent-transcripts/c/c.jsonl",
        said("user", f"{time}<attached_files>x</attached_files><user_query>\nSort\n</user_query>"),
        said("assistant", "Now I'll sort them.", shell, edit),
        said("assistant", "They are sorted by weight.\n\n[REDACTED]"),
        {"type": "turn_ended", "status": "success"},
        said("user", f"{time}<system_notification>Done</system_notification>"),
    )
    assert ingest(under=".cursor/projects") == ["Sort", "They are sorted by weight."]
    places = {(each.scope, each.at) for each in palace.list(kind="turn")}
    assert places == {("projects/pear-sorter", datetime(2026, 8, 24, 4, tzinfo=UTC))}
    assert (len(palace.list(kind="change")), palace.list(kind="command")) == (1, [])


def test_opencode_2_beside_the_tables_of_version_1(write, ingest):
    done = {"created": 1798585831808, "completed": 1798585831809}
    rows = [
        ("b", "assistant", 2, {"time": done, "content": [{"type": "text", "text": "Answer"}]}),
        ("z", "user", 1, {"time": done, "text": "Question"}),
        ("c", "synthetic", 3, {"text": "A reminder"}),
        ("d", "user", 4, None),
        ("e", "assistant", 5, {"time": {}, "content": [{"type": "text", "text": "Half a rep"}]}),
    ]
    folder = write("shell/global/sh_1.out", "What a command printed").parents[2]
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.executescript(
            """CREATE TABLE session (id); CREATE TABLE session_v2 (id, directory);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, data);
            CREATE TABLE session_message (session_id, id, type, seq, data);
            INSERT INTO session VALUES ('ses_1'), ('ses_old');
            INSERT INTO session_v2 VALUES ('ses_1', '/srv/orchard');
            INSERT INTO message VALUES ('m', 'ses_1', 1, '{"role": "user"}'),
                ('n', 'ses_old', 1, '{"role": "user"}');
            INSERT INTO part VALUES ('p', 'm', '{"type": "text", "text": "Question"}'),
                ('q', 'n', '{"type": "text", "text": "From before the upgrade"}');"""
        )
        insert = "INSERT INTO session_message VALUES ('ses_1', ?, ?, ?, ?)"
        database.executemany(insert, [(*row[:3], json.dumps(row[3])) for row in rows])
    assert ingest(damaged=1) == ["Question", "Answer", "From before the upgrade"]
