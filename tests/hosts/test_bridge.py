"""`palace bridge`, as a host's plugin meets it."""

import io
import json
import os
import subprocess
import sys
import threading

import pytest

from palace_core import Conversation
from palace_hosts.bridge import Bridge

CALLER = {"host": "test", "session": "s1"}

NOISY_PLUGIN = """
import os, sys
print("printed on import")
os.write(1, b"written to descriptor 1\\n")
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def _no_model(_private_environment, monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")


def line(id, method, **params):
    request = {"id": id, "method": method, "params": {"caller": CALLER} | params}
    return json.dumps(request).encode() + b"\n"


def said(text):
    return [{"role": "user", "text": text}]


def serve(*lines, tools=()):
    replies = io.BytesIO()
    Bridge(None, tools).serve(lines, replies)
    return [json.loads(each) for each in replies.getvalue().decode("ascii").splitlines()]


def ask(method, tools=(), **params):
    (reply,) = serve(line(1, method, **params), tools=tools)
    assert "error" not in reply
    return reply["result"]


def test_the_lifecycle():
    assert ask("capture", messages=said("The boiler is serviced in March")) == 1
    assert ask("before_compaction", messages=said("The boiler is serviced in March")) == 0
    assert ask("delegated", task="Price a boiler", result="About 900", agent="buyer") == 1
    assert ask("end", messages=[{"role": "user", "text": "Bye", "at": "2025-01-02"}]) == 1

    later = {"host": "other", "session": "s2", "user": None, "is_group": None, "from_2030": 1}
    assert ask("capture", messages=said("I am allergic to wasps")) == 1
    assert "wasps" in ask("start", caller=later)
    assert "About 900" in ask(
        "recall", caller=later, prompt="What did the buyer price a boiler at?"
    )
    later["session"] = "s3"  # one that has had no wake-up
    recalled = ask("recall", caller=later, prompt="boiler", unheard_of=True)
    assert "in March" in recalled
    assert "Asked buyer" in recalled
    visible = ["The boiler is serviced in March"]
    assert "in March" not in ask("recall", caller=later, prompt="boiler", visible=visible)


def test_tools_are_listed_without_a_store(home):
    tools = {tool["name"]: tool for tool in ask("tools")}
    assert tools["palace_recall"]["parameters"]["required"] == ["query"]
    assert "palace_history" not in tools
    assert "palace_history" in [tool["name"] for tool in ask("tools", tools=["manage"])]
    assert not home.exists()


def test_a_tool_call_and_its_error():
    stored = ask("call", name="palace_remember", arguments={"text": "Bins go out on Monday"})
    assert (stored["data"]["outcome"], stored["is_error"]) == ("stored", False)
    assert "Monday" in ask("call", name="palace_recent")["text"]
    assert ask("call", name="palace_status")["is_error"]
    assert not ask("call", name="palace_status", tools=["manage"])["is_error"]


@pytest.mark.parametrize(
    ("bad", "id", "cause"),
    [
        (b"\n", None, "not JSON"),
        (b"{nope\n", None, "not JSON"),
        (b'"\xff"\n', None, "UTF-8"),
        (b"[" * 100_000, None, "not JSON"),
        (b"[1]\n", None, "must be an object"),
        (line(7, "close"), 7, "no method 'close'"),
        (line(7, ["start"]), 7, "no method"),
        (b'{"id": 7, "method": "start", "params": 3}', 7, "params must be an object"),
        (line(7, "start", caller=None), 7, "params.caller"),
        (line(7, "start", caller={"user": ["a"]}), 7, "params.caller.user"),
        (line(7, "recall"), 7, "params.prompt"),
        (line(7, "capture", messages=[{"role": "user"}]), 7, "params.messages.0.text"),
        (line(7, "mirror", action="wipe"), 7, "params.action"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_gets_an_error_and_the_next_is_served(bad, id, cause):
    replies = {
        each["id"]: each for each in serve(bad, line("next", "capture", messages=said("Hi")))
    }
    assert cause in replies[id]["error"]
    assert replies["next"]["result"] == 1


def test_a_slow_recall_holds_up_nothing_and_writes_keep_their_order(monkeypatch, open_palace):
    ended = threading.Event()
    monkeypatch.setattr(Conversation, "recall", lambda *_, **__: str(ended.wait(30)))
    monkeypatch.setattr(Conversation, "end", lambda *_: ended.set())
    texts = [f"Step {n}" for n in range(20)]
    writes = [
        line(n, "capture", messages=said(text))
        if n % 2
        else line(n, "call", name="palace_remember", arguments={"text": text})
        for n, text in enumerate(texts)
    ]

    replies = serve(line("slow", "recall", prompt="x"), *writes, line("end", "end"))

    assert [each["id"] for each in replies[:20]] == list(range(20))
    assert {"id": "slow", "result": "True"} in replies
    assert [memory.text for memory in open_palace().list(order="written")] == texts


def test_a_store_that_cannot_be_opened_is_an_error(home):
    home.write_text("a file, not a folder", encoding="utf-8")
    (reply,) = serve(line(1, "start"))
    assert str(home) in reply["error"]


def test_writes_are_finished_when_the_host_has_gone(open_palace):
    class Gone(io.BytesIO):
        def write(self, _):
            raise BrokenPipeError

    Bridge(None).serve([line(n, "capture", messages=said(f"Turn {n}")) for n in range(3)], Gone())
    assert open_palace().count() == 3


def test_mirroring_adds_replaces_and_removes_only_its_own_entries(palace):
    palace.acting_as("agent").remember("Tea is in the left cupboard", kind="preference")

    def mirror(action, target="user", **params):
        changed = ask("mirror", action=action, target=target, **params)
        return changed, [(m.kind, m.text) for m in palace.list(tags="mirror:test")]

    assert mirror("add", text="Tea, no milk") == (1, [("preference", "Tea, no milk")])
    assert mirror("add", text="Tea, no milk")[0] == 0
    assert mirror("replace", text="Tea, oat", old_text="Tea") == (1, [("preference", "Tea, oat")])
    assert len(palace.history(palace.list(tags="mirror:test")[0].id)) == 2
    assert mirror("remove", "memory", old_text="Tea")[0] == 0
    assert mirror("remove", old_text="")[0] == 0
    assert mirror("remove", old_text="Tea", caller=CALLER | {"user": "guest"})[0] == 0
    assert mirror("remove", old_text="Tea") == (1, [])
    assert mirror("remove", old_text="Tea") == (0, [])
    assert mirror("replace", "memory", text="Uses zsh", old_text="x") == (1, [("note", "Uses zsh")])

    palace.pause()
    assert mirror("replace", "memory", text="Uses fish", old_text="zsh") == (1, [])
    assert [memory.text for memory in palace.list()] == ["Tea is in the left cupboard"]


def test_the_command_keeps_its_output_clean_on_a_cp1252_console(tmp_path, open_palace):
    (tmp_path / "noisy.py").write_text(NOISY_PLUGIN, encoding="utf-8")
    metadata = tmp_path / "noisy-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: noisy\nVersion: 1\n", encoding="utf-8")
    (metadata / "entry_points.txt").write_text("[palace]\nnoisy = noisy\n", encoding="utf-8")
    text = "Tiếng Việt, привет 🌱"
    raw = json.dumps(json.loads(line(1, "capture", messages=said(text))), ensure_ascii=False)
    halved = line(2, "capture", messages=said("half \ud83c a pair"))

    done = subprocess.run(
        [sys.executable, "-m", "palace_cli", "--home", str(tmp_path / "store"), "bridge"],
        input=raw.encode() + b"\n" + halved + line("é\ud800", "start"),
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]), "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        timeout=120,
        check=True,
    )

    replies = map(json.loads, done.stdout.decode("ascii").splitlines())
    assert {each["id"] for each in replies if "result" in each} == {1, 2, "é\ud800"}
    assert b"printed on import" in done.stderr
    assert b"written to descriptor 1" in done.stderr
    stored = open_palace(tmp_path / "store").list(order="written")
    assert [memory.text for memory in stored] == [text, "half \ufffd a pair"]
