"""What ingest does with chats of any format. Each format's own traps are in test_chat_formats."""

import io
import json
import os
import tracemalloc
import unicodedata
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from palace_core import Caller, InvalidInputError, Message, hookimpl, limits
from palace_hosts.hooks import Hook
from palace_hosts.hooks_events import HookEvent
from palace_providers import json_files

PROMPT, REPLY = "Où est le café ? 5 €", "À Zürich.\nPrès du lac {"


def line(role, text, id=None, **more):
    record = {"type": role, "sessionId": "s", "message": {"id": id, "content": text}} | more
    return json.dumps(record, ensure_ascii=False) + "\n"


def chat(number, *said, **more):
    messages = [
        {"uuid": f"{number}-{n}", "sender": ("human", "assistant")[n % 2], "text": text}
        for n, text in enumerate(said)
    ]
    return {"uuid": f"chat-{number}", "chat_messages": messages} | more


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def stored(palace):
    turns = sorted(palace.list(kind="turn", limit=1000), key=lambda m: (m.session, m.position))
    return [turn.text for turn in turns]


@pytest.fixture
def append(tmp_path):
    def append(*parts, name="s.jsonl"):
        path = tmp_path / "logs" / name
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.writelines(part if isinstance(part, bytes) else part.encode() for part in parts)
        os.utime(path, (1e9, 1e9))  # so that it counts as settled
        return path

    return append


class Screen:
    def __init__(self):
        self.seen, self.is_broken = [], False

    @hookimpl
    def check_write(self, draft):
        self.seen.append(draft.text)
        if self.is_broken:
            raise RuntimeError("out of order")


@pytest.mark.parametrize(("name", "replies"), [("claude-code", 3), ("codex", 3)])
def test_a_real_transcript_gives_its_three_prompts_however_it_grew(
    open_palace, tmp_path, shared, append, name, replies
):
    sample = shared / "samples" / "transcripts" / f"{name}.jsonl"
    palace = open_palace()
    assert palace.ingest(sample).added == 3 + replies
    first, *rest = reversed(palace.list(kind="turn", speaker="user"))
    assert first.text.startswith("Build a simple Pomodoro timer")
    assert [turn.text for turn in rest] == [
        "add smooth transitions between states",
        "add a Pause/Resume feature",
    ]
    assert (first.at.date().isoformat(), first.source) == ("2025-10-21", str(sample))
    assert first.scope == f"projects/{name.partition('-')[0]}"
    for output in ("<!DOCTYPE", "Todos have been", "exit_code", "<environment_context>"):
        assert not palace.list(contains=output)

    growing, raw = open_palace(tmp_path / "other"), sample.read_bytes()
    for start in range(0, len(raw), step := len(raw) // 23):
        growing.ingest(append(raw[start : start + step]), wait=False)
    assert stored(growing) == stored(palace)


def test_a_growing_file_is_resumed_and_people_may_repeat_themselves(open_palace, append):
    palace = open_palace(plugins=[screen := Screen()])
    half = line("assistant", "Part two", "m")
    path = append(line("user", "Yes"), line("assistant", "Old"), line("user", "Go on"))
    report = palace.ingest(append(line("assistant", "Part one", "m"), half[:30]))
    assert (report.added, report.left_out, report.notices) == (4, {"unfinished line": 1}, [])

    screen.seen.clear()
    report = palace.ingest(append(half[30:], line("user", "Yes")))
    assert "Old" not in screen.seen
    expected = ["Yes", "Old", "Go on", "Part one", "Part two", "Yes"]
    assert (report.added, report.unchanged, stored(palace)) == (2, 4, expected)

    screen.seen.clear()
    assert (palace.ingest(path).unchanged, screen.seen) == (6, [])
    assert palace.ingest(append(path.read_bytes(), name="copy.jsonl")).added == 0


def test_a_replaced_file_is_read_from_its_start_and_a_deleted_one_keeps_its_turns(palace, append):
    palace.ingest(path := append(line("user", "One"), line("user", "Two")))
    path.unlink()
    assert palace.ingest(append(line("user", "Six"), line("user", "Ten"))).added == 2
    path.unlink()
    assert palace.ingest(path.parent).forgotten == 0
    assert stored(palace) == ["One", "Two", "Six", "Ten"]


@pytest.mark.parametrize("scope", [None, "elsewhere"])
def test_what_hooks_captured_adds_nothing(palace, append, tmp_path, scope):
    (project := tmp_path / "billing").mkdir()
    path = append()

    def fire(name, **fields):
        event = HookEvent(name, "s", str(project), str(path), **fields)
        Hook(palace, "claude-code", event).answer()

    for n in range(2):
        fire("UserPromptSubmit", prompt="Yes")
        append(line("user", "Yes", cwd=str(project)), line("assistant", f"Look {n}", f"m{n}"))
        fire("Stop", last_assistant_message="Done.")
        append(line("assistant", "Done.", f"m{n}"))
    fire("SessionEnd")
    before = stored(palace)
    assert {"Yes", "Look 0", "Look 1", "Done."} == set(before)
    assert (palace.ingest(path, scope=scope).added, stored(palace)) == (0, before)

    assert palace.ingest(append(line("user", "Unhooked", cwd=str(project))), scope=scope).added == 1
    assert palace.list(limit=1)[0].scope == (scope or "projects/billing")


def test_a_session_captured_in_another_scope_adds_nothing(palace, append):
    palace.conversation(Caller(session="s", project="old")).capture([Message("user", "Hello")])
    assert palace.ingest(append(line("user", "Hello"))).added == 0


def test_a_fork_adds_only_its_own_turns(palace, append):
    said = [("user", "Go on"), ("assistant", "First")]
    palace.conversation(Caller(session="parent")).capture([Message(*each) for each in said])
    origin = {"forkedFrom": {"sessionId": "parent"}}
    copies = [line(*each, **origin) for each in said]
    palace.ingest(append(*copies, line("user", "Try again"), line("user", "Go on")))
    assert stored(palace) == ["Go on", "First", "Try again", "Go on"]


def test_what_was_said_during_a_pause_stays_out(open_palace, append, clock):
    palace = open_palace(clock=clock)
    start = palace.now()
    palace.pause()
    times = [(start + timedelta(seconds=n)).isoformat() for n in (-5, 5)]
    path = append(*(line("user", f"Said {n}", timestamp=at) for n, at in enumerate(times)))
    assert palace.ingest(path).left_out == {"said during a pause": 1}
    assert stored(palace) == ["Said 0"]


def test_what_was_erased_or_forgotten_stays_so_and_secrets_are_redacted(palace, append):
    key = "ghp_" + "k3Jd9sLq0Zx7Vb2Nm5Tg8Yh1Rf4Wc6Ue0PaQ"
    export = json.dumps([chat(1, "The quokka is private.", "The boiler leaks.", f"Use {key}")])
    report = palace.ingest(append(export, name="a.json"))
    assert len(report.notices) == 1 and key not in "".join(stored(palace))
    palace.erase(palace.recall("quokka")[0].memory.id)
    palace.forget(palace.recall("boiler")[0].memory.id)
    report = palace.ingest(append(export, name="b.json"))
    assert (report.added, palace.count()) == (0, 1)
    assert "erased" in report.notices[0].reason


@pytest.mark.parametrize(
    "text", [line("user", "A") + line("user", "B"), json.dumps(chat(1, *"AB"))]
)
def test_what_a_broken_guard_refused_is_tried_again(open_palace, append, text):
    palace = open_palace(plugins=[screen := Screen()])
    screen.is_broken, path = True, append(text)
    assert "crashed" in palace.ingest(path).notices[0].reason
    screen.is_broken = False
    assert palace.ingest(path).added == 2


def test_another_systems_folder_names_its_own_project(palace, append):
    folder = "/srv/billing" if os.name == "nt" else "C:\\Users\\Ada\\billing"
    palace.within("team").ingest(append(line("user", "Hello", cwd=folder)), tags=["old"])
    assert [(m.scope, m.tags) for m in palace.list()] == [("team/projects/billing", ("old",))]


SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE, no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: text.encode("cp1252"),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
    "blank lines": lambda text: f"\n{text}".replace("\n", " \n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_as_windows_and_editors_save_them(palace, append, save):
    export = json.dumps([chat(1, PROMPT, REPLY)], ensure_ascii=False, indent=2, sort_keys=True)
    append(save(export), name="conversations (1).JSON.txt")
    path = append(save(line("user", PROMPT) + line("assistant", REPLY)))
    report = palace.ingest(path.parent)
    assert stored(palace) == [PROMPT, REPLY] * 2
    assert (report.notices, report.skipped, report.left_out) == ([], [], {})


def test_a_comment_above_an_export_and_commas_after_lines(palace, append):
    append("// From March\n", json.dumps([chat(1, "One")], indent=1), name="export.json")
    palace.ingest(append(line("user", "Two").replace("\n", ",\n")).parent)
    assert stored(palace) == ["One", "Two"]


def test_a_utf16_log_is_resumed(palace, append):
    palace.ingest(append((line("user", "Un 🙂") + line("user", "Deux")).encode("utf-16-le")))
    report = palace.ingest(append(line("user", "Trois").encode("utf-16-le")))
    assert (stored(palace), report.notices) == (["Un 🙂", "Deux", "Trois"], [])


def test_damaged_lines_are_counted_and_the_rest_is_read(palace, append):
    path = append(b"\0\xff junk\n", line("user", "One"), '{"type": "us\n', line("user", "Two"))
    (notice,) = palace.ingest(path).notices
    assert (notice.path, stored(palace)) == (str(path), ["One", "Two"])
    assert notice.reason.startswith("2 damaged lines")


@pytest.mark.parametrize("chunk", [1, 7, 2**18])
def test_a_damaged_or_cut_off_chat_costs_only_itself(palace, append, monkeypatch, chunk):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    export = json.dumps([chat(n, f'Chat {n} "é" {{', size=-1.5e10) for n in range(5)])
    report = palace.ingest(append(export.replace('"Chat 1', "Chat 1")[:-30], name="export"))
    assert stored(palace) == [f'Chat {n} "é" {{' for n in (0, 2, 3)]
    assert report.left_out == {"damaged": 2}


def test_a_zip_gives_its_chats_and_nothing_else(palace, append):
    files = {
        "data/conversations.json": json.dumps([chat(1, "Hello")]),
        "data/users.json": '[{"email_address": "ada@example.com"}]',
        "data/notes.txt": "Not a chat",
    }
    path = append(zipped(files), name="export.zip")
    assert palace.ingest(path.parent).left_out == {
        "other file of an export": 1,
        "other file in an archive": 1,
    }
    assert [(m.text, m.source) for m in palace.list()] == [
        ("Hello", f"{path}!data{os.sep}conversations.json")
    ]
    for again in (path, append(path.read_bytes(), name="renamed.dms")):
        report = palace.ingest(again)
        assert (report.added, report.unchanged) == (0, 1)


@pytest.mark.parametrize("fault", ["cut short", "leaves its folder", "past the limit"])
def test_a_bad_archive_is_refused_before_anything_changes(palace, append, monkeypatch, fault):
    files = {"conversations.json": json.dumps([chat(1, "Hello")])}
    raw = zipped(files | ({"../out.json": "{}"} if fault == "leaves its folder" else {}))
    if fault == "past the limit":
        monkeypatch.setattr(limits, "ARCHIVE_BYTES", 20)
    path = append(raw[:-30] if fault == "cut short" else raw, name="z.zip")
    note = append("Roses need pruning.", name="a.md")
    with pytest.raises(InvalidInputError, match=fault):
        palace.ingest(note, path)
    assert palace.count() == 0
    report = palace.ingest(path.parent)  # found in a folder, it stops no other file
    assert report.added == 1 and fault in report.skipped[0].reason


def test_an_export_given_to_ingest_is_pointed_to_import(palace, tmp_path):
    report = palace.ingest(palace.export(tmp_path / "palace.tar.gz").path)
    assert "use import" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.zip", zipped({"a.txt": "Hi"})), ("a.bin", b"\0\1\2"), ("a.json", '[{"said": "Hi"}]')],
    ids=["archive", "binary", "json"],
)
def test_an_unknown_format_gets_the_list_of_known_ones(palace, append, name, content):
    report = palace.ingest(append(content, name=name))
    (remark,) = report.skipped + report.notices
    known = "chatgpt, claude-ai, claude-code, codex, copilot, cursor, gemini, hermes, openclaw"
    assert known in remark.reason


@pytest.mark.parametrize("is_zipped", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_ten_times_the_export_needs_no_more_memory_and_has_no_limit(
    palace, append, monkeypatch, is_zipped
):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    at = datetime(2025, 3, 1, tzinfo=UTC).isoformat()

    def peak(count):
        chats = [
            chat(f"{count}-{n}", "Hi", created_at=at, tools="x" * 200_000) for n in range(count)
        ]
        text = json.dumps(chats)
        path = append(zipped({"a.json": text}) if is_zipped else text, name=f"{count}")
        tracemalloc.start()
        try:
            assert palace.ingest(path, wait=False).added == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    palace.ingest(append(zipped({"a.json": json.dumps(chat(0, "Hi"))}), name="warm.zip"))
    assert peak(100) < 1.5 * peak(10)
