"""All that the user typed is theirs, and nothing else is."""

import json
import sys

import pytest

from palace_providers.agent_logs import claude_code, codex

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


def said(palace):
    return [(turn.speaker, turn.text) for turn in palace.list(kind="turn", order="written")]


def rollout(*payloads):
    header = {"id": "c", "cwd": "/srv/orchard", "git": {"branch": "pears"}}
    lines = [("session_meta", header), *(("event_msg", each) for each in payloads)]
    stamped = (
        {"timestamp": f"2026-05-04T10:00:{n:02}Z", "type": type, "payload": payload}
        for n, (type, payload) in enumerate(lines)
    )
    return "".join(json.dumps(line) + "\n" for line in stamped).encode()


def test_rejections_answers_and_arguments(palace, log):
    session = log().user("<command-name>/plan</command-name><command-args>move it</command-args>")
    session.tool("Bash", {"command": "git commit"}, f"{REJECTED}no, I did not say commit", True)
    session.run("cat notes", f"{REJECTED}printed by a tool")
    session.tool("AskUserQuestion", {}, toolUseResult={"answers": {"Which bucket?": "heron"}})
    session.tool("AskUserQuestion", {}, 'User has answered: "When?"="In May". You can now continue')
    session.user("<command-name>/model</command-name><command-args>opus</command-args>")
    for _ in range(2):
        palace.ingest(session.user("/exit").path)
    assert said(palace) == [
        ("user", "/plan move it"),
        ("user", "no, I did not say commit"),
        ("assistant", "Which bucket?"),
        ("user", "heron"),
        ("assistant", "When?"),
        ("user", "In May"),
    ]
    assert palace.count(kind="command") == 0


@pytest.mark.parametrize(
    ("prompt", "marks"),
    [
        ("Check the deploy", {"isMeta": True, "scheduledTaskId": "1"}),
        ('<scheduled-task name="x">Check the deploy</scheduled-task>', {}),
        ("Note:\n<observed_from_primary_session>412 rows</observed_from_primary_session>", {}),
    ],
)
def test_a_run_that_nobody_asked_for_is_left_out(palace, log, prompt, marks):
    session = log().user(prompt, **marks).run("make check").reply("All is well.")
    palace.ingest(session.user("Thanks, add pears").reply("Added.").path)
    assert said(palace) == [("user", "Thanks, add pears"), ("assistant", "Added.")]
    assert palace.count(kind="command") == 0


def test_a_finding_is_no_narration(log):
    finding = (
        "The cache is keyed by the path alone, so two branches share one entry. Let me fix it."
    )
    session = log().user("Go").reply("Good. Now let me run the tests:").run("make")
    session.reply("Ich starte jetzt die Tests.").run("make").reply(finding).edit("a.py")
    turns = claude_code.read(session.reply("I'll stop here.").path).turns
    assert [turn.text for turn in turns] == ["Go", finding, "I'll stop here."]


@pytest.mark.parametrize(
    "preamble",
    [
        "# Context from my IDE setup:\n## My request for Codex:\nx\n## My request for Codex:\n",
        "\n# Files mentioned by the user:\n## a.py: /a.py\n## My request:\n",
    ],
)
def test_codex_keeps_only_the_request(preamble):
    assert codex.typed(f"{preamble}Make it green.\n") == "Make it green."


def test_codex_logs_give_actions_and_answers_even_when_compressed(palace, tmp_path):
    def call(name, arguments, output):
        return (
            {
                "type": "function_call",
                "name": name,
                "call_id": name,
                "arguments": json.dumps(arguments),
            },
            {"type": "function_call_output", "call_id": name, "output": output},
        )

    content = rollout(
        {"type": "user_message", "message": "Build it"},
        *call(
            "exec_command",
            {"cmd": "make"},
            "Wall time: 1\nProcess exited with code 2\nOutput:\nerror: no cc",
        ),
        *call("apply_patch", {"input": "*** Update File: Makefile\n+x"}, "Success."),
        *call(
            "shell",
            {"command": ["bash", "-lc", "make"]},
            '{"output":"","metadata":{"exit_code":0}}',
        ),
        *call(
            "request_user_input",
            {"questions": [{"id": "q", "question": "Ship it?"}]},
            '{"answers": {"q": {"answers": ["On Monday"]}}}',
        ),
    )
    (folder := tmp_path / "archived_sessions").mkdir()
    (folder / "rollout.jsonl.zst").write_bytes(zstd.compress(content))
    palace.ingest(folder)
    (folder / "rollout.jsonl").write_bytes(content)
    (folder / "cut.jsonl.zst").write_bytes(zstd.compress(content) + zstd.compress(content)[:-9])
    assert palace.ingest(folder).left_out["damaged"] == 1
    assert said(palace) == [("user", "Build it"), ("assistant", "Ship it?"), ("user", "On Monday")]
    assert (
        palace.list(kind="error")[0].text
        == "`make` failed: error: no cc; fixed by changing Makefile"
    )
    assert palace.list(kind="change")[0].text == "Files changed on branch pears: Makefile"


def test_a_tool_result_that_outlived_its_log_is_left_out(palace, tmp_path):
    stray = tmp_path / "p" / "0276a600-2f22-4d2b-844c-3feb9c5aa108" / "tool-results" / "a.txt"
    stray.parent.mkdir(parents=True)
    stray.write_text("412 rows of pears", encoding="utf-8")
    palace.ingest(tmp_path / "p")
    assert palace.count() == 0
