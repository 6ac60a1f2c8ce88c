import json
from datetime import UTC, datetime

import pytest

from palace_core import InvalidInputError
from palace_providers.agent_logs import claude_code, codex

AT = "2025-03-14T09:30:00.000Z"


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        path = tmp_path / "transcript.jsonl"
        with path.open("ab") as file:
            for line in lines:
                is_raw = isinstance(line, bytes)
                file.write(
                    line if is_raw else json.dumps(line, ensure_ascii=False).encode() + b"\n"
                )
        return path

    return write


def said(transcript):
    return [(turn.role, turn.text) for turn in transcript.turns]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def user(content, **more):
    return {
        "type": "user",
        "sessionId": "s",
        "timestamp": AT,
        "message": {"content": content},
    } | more


def reply(id, *content, model="a-model"):
    return user("") | {
        "type": "assistant",
        "message": {"id": id, "model": model, "content": content},
    }


def logged(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def item(role, words):
    return logged("response_item", type="message", role=role, content=[text(words, "input_text")])


def old_event(role, words):
    return logged(
        "event_msg", type=f"{'user' if role == 'user' else 'agent'}_message", message=words
    )


def new_event(role, words):
    name, kind = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
    done = {"type": name, "content": [text(words, kind)]}
    return logged("event_msg", type="item_completed", item=done)


@pytest.mark.parametrize(
    ("reader", "name", "replies"), [(claude_code, "claude-code", 3), (codex, "codex", 3)]
)
def test_a_real_transcript_gives_its_three_prompts_and_no_tool_output(
    shared, reader, name, replies
):
    transcript = reader.read(shared / "samples" / "transcripts" / f"{name}.jsonl")
    first, *rest = (words for role, words in said(transcript) if role == "user")
    assert first.startswith("Build a simple Pomodoro timer")
    assert rest == ["add smooth transitions between states", "add a Pause/Resume feature"]
    assert len(transcript.turns) == 3 + replies
    for output in ("<!DOCTYPE", "Todos have been", "exit_code", "<environment_context>"):
        assert not any(output in turn.text for turn in transcript.turns)


def test_a_turn_has_its_session_time_id_and_folder(write):
    transcript = claude_code.read(write(user("Hi", uuid="u1", cwd="/w"), user("Hi", sessionId="t")))
    first, second = transcript.turns
    assert (first.session, second.session, transcript.folder) == ("s", "t", "/w")
    assert first.at == datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


def test_half_a_line_is_read_once_it_is_whole(write):
    line = json.dumps(user("Tiếng Việt"), ensure_ascii=False).encode() + b"\n"
    cut = line.index("ế".encode()) + 1
    first = claude_code.read(write(user("One\u2028line"), b"{bad\n", b"[]\n", b"\n", line[:cut]))
    assert said(first) == [("user", "One\u2028line")]
    assert first.skipped == {"bad line": 2, "unfinished line": 1}
    assert said(claude_code.read(write(line[cut:]), first.end)) == [("user", "Tiếng Việt")]


def test_a_byte_order_mark_crlf_and_half_an_emoji_are_read(write):
    path = write(b"\xef\xbb\xbf" + json.dumps(user("Cut \ud83d")).encode() + b"\r\n")
    assert said(claude_code.read(path)) == [("user", "Cut \ufffd")]


@pytest.mark.parametrize("reader", [claude_code, codex])
def test_a_file_of_another_kind_is_refused(write, reader):
    with pytest.raises(InvalidInputError, match="one JSON object a line"):
        reader.read(write(json.dumps([user("Hi")], indent=2).encode()))


@pytest.mark.parametrize("reader", [claude_code, codex])
@pytest.mark.parametrize("odd", [None, 7, [], [None, 7], {}, {"type": []}])
def test_a_field_of_the_wrong_type_costs_only_its_record(write, reader, odd):
    names = ("type", "message", "payload", "uuid", "timestamp", "attachment", "origin")
    spoilt = [whole | {name: odd} for name in names for whole in (user("x"), item("user", "x"))]
    path = write(
        *spoilt, user(odd), logged("event_msg", type=odd), user("End"), item("user", "End")
    )
    assert said(reader.read(path))[-1] == ("user", "End")


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (user([{"type": "tool_result", "content": "ok"}, text("Tool loaded.")]), "tool result"),
        (user("Caveat", isMeta=True), "meta"),
        (user("So far...", isCompactSummary=True), "compact summary"),
        (user("Implement this plan", planContent="Plan"), "plan"),
        (user("Find the bug", isSidechain=True), "sub-agent"),
        (user("It finished", origin={"kind": "task-notification"}), "notice"),
        (user([text("[Request interrupted by user for tool use]")]), "notice"),
        (user("<command-name>/clear</command-name>"), "notice"),
        (user("<command-message>init</command-message>"), "notice"),
        (user("<local-command-stdout>ok</local-command-stdout>"), "notice"),
        (user("<bash-input>ls</bash-input>"), "notice"),
        (user("<bash-stdout>a.txt</bash-stdout>"), "notice"),
        (user("<task-notification>done</task-notification>"), "notice"),
        (user("<system-reminder>Be brief</system-reminder>"), "notice"),
        (reply("m", text("No response requested."), model="<synthetic>"), "notice"),
        (reply("m", {"type": "thinking", "thinking": "Hm"}), "no text"),
        ({"type": "system", "subtype": "compact_boundary"}, "system"),
        ({"type": "from-the-future", "message": {"content": "Hi"}}, "from-the-future"),
    ],
)
def test_claude_code_skips_and_counts_what_nobody_said(write, record, reason):
    transcript = claude_code.read(write(record))
    assert (transcript.turns, transcript.skipped) == ([], {reason: 1})


def test_reminders_are_cut_from_around_real_words(write):
    path = write(
        user([text("<ide_opened_file>a.py</ide_opened_file>"), text("Fix <b>this</b>")]),
        user("<system-reminder>\nx\n</system-reminder>What is a <system-reminder> tag?"),
    )
    assert [turn.text for turn in claude_code.read(path).turns] == [
        "Fix <b>this</b>",
        "What is a <system-reminder> tag?",
    ]


def test_a_reply_over_several_lines_is_one_turn(write):
    tool = user([{"type": "tool_result"}])
    path = write(
        user("Go"), reply("m", text("One")), tool, reply("m", text("Two")), reply("n", text("3"))
    )
    turns = claude_code.read(path).turns
    assert [turn.text for turn in turns] == ["Go", "One\n\nTwo", "3"]
    assert claude_code.read(path, turns[1].offset).turns == turns[1:]


def test_a_record_counts_once_but_people_may_repeat_themselves(write):
    transcript = claude_code.read(write(*(user("yes", uuid=each) for each in "aab")))
    assert (len(transcript.turns), transcript.skipped) == (2, {"repeat": 1})


def test_a_prompt_typed_while_the_agent_was_busy_is_kept(write):
    def queued(prompt, mode):
        attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
        return {"type": "attachment", "attachment": attachment}

    path = write(queued("Also lint", "prompt"), queued("Done", "task-notification"))
    assert said(claude_code.read(path)) == [("user", "Also lint")]


@pytest.mark.parametrize(
    "forms", [(item, old_event), (new_event, item), (item,), (old_event, new_event)]
)
def test_codex_gives_each_turn_once_without_injected_context(write, forms):
    dialogue = [("user", "yes"), ("assistant", "Done"), ("user", "yes")]
    path = write(
        logged("session_meta", id="s", cwd="/w"),
        item("developer", "Rules"),
        item("user", "<environment_context>\n</environment_context>"),
        item("user", "# AGENTS.md instructions for /w"),
        logged("response_item", type="function_call_output", output="a.txt"),
        logged("event_msg", type="agent_reasoning", text="Hm"),
        *(form(*turn) for turn in dialogue for form in forms),
        logged("compacted", message="So far", replacement_history=[item("user", "yes")["payload"]]),
    )
    transcript = codex.read(path)
    assert (said(transcript), transcript.folder) == (dialogue, "/w")
    assert transcript.skipped["injected"] == 3
    assert len({turn.offset for turn in transcript.turns}) == 3
    assert {turn.session for turn in codex.read(path, transcript.turns[1].offset).turns} == {"s"}


def test_codex_prefers_events_to_items_that_it_cannot_tell_from_a_prompt(write):
    path = write(item("user", "New kind of context"), item("user", "Hi"), new_event("user", "Hi"))
    assert said(codex.read(path)) == [("user", "Hi")]


def test_codex_withdraws_what_was_rolled_back(write):
    def exchange(n):
        turns = [("user", f"Q{n}"), ("assistant", f"A{n}")]
        return [form(*turn) for turn in turns for form in (item, old_event)]

    back = logged("event_msg", type="thread_rolled_back", num_turns=2)
    transcript = codex.read(write(*exchange(1), *exchange(2), *exchange(3), back, *exchange(4)))
    assert [turn.text for turn in transcript.turns] == ["Q1", "A1", "Q4", "A4"]
    assert transcript.skipped["rolled back"] == 4


def test_codex_reads_old_files_with_no_envelope(write):
    path = write(
        {"id": "s", "timestamp": AT}, {"record_type": "state"}, item("user", "Hi")["payload"]
    )
    assert [(turn.session, turn.text) for turn in codex.read(path).turns] == [("s", "Hi")]


def test_a_codex_fork_keeps_its_own_session(write):
    fork = logged("session_meta", id="fork", forked_from_id="parent")
    path = write(fork, logged("session_meta", id="parent"), old_event("user", "Hi"))
    assert codex.read(path).turns[0].session == "fork"


def test_a_sub_agent_is_read_only_when_asked_for(write):
    header = logged("session_meta", id="s", source={"subagent": "review"})
    path = write(header, old_event("user", "Task"), user("Task", isSidechain=True))
    for reader in (claude_code, codex):
        assert said(reader.read(path)) == []
        assert said(reader.read(path, subagents=True)) == [("user", "Task")]
