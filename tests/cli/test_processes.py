"""What only a real process shows: pipes, locales, terminals, signals and imports."""

import json
import os
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="This needs a POSIX system.")


@pytest.fixture
def in_terminal(command):
    """The exit code and the screen's bytes. At a question, it types `answer` or interrupts."""

    def in_terminal(*arguments, answer=None):
        ours, theirs = os.openpty()
        env = {k: v for k, v in os.environ.items() if k != "NO_COLOR"}
        env |= {"TERM": "xterm", "COLUMNS": "60"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        # A test run in a shell's background would pass on its deafness to Ctrl-C.
        hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(
            [*command, *arguments], env=env, preexec_fn=hear, **streams
        ) as process:
            os.close(theirs)
            screen = b""
            with suppress(OSError):  # how Linux says that the other end has closed
                while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 4096)):
                    screen += chunk
                    if b"[y/N]:" in chunk and answer:
                        os.write(ours, answer)
                    elif b"[y/N]:" in chunk:
                        time.sleep(1)  # Python misses a signal that comes just before it reads
                        process.send_signal(signal.SIGINT)
            os.close(ours)
        return process.returncode, screen.decode()

    return in_terminal


def imports(result):
    assert result.returncode == 0
    return set(re.findall(r"\| +(\w+)", result.stderr.decode()))


def test_heavy_libraries_load_only_when_needed(spawn):
    profile = {"PYTHONPROFILEIMPORTTIME": "1"}
    for arguments in (["--help"], ["recall", "--help"]):
        loaded = imports(spawn(*arguments, env=profile))
        assert "click" in loaded and not loaded & {"numpy", "rich", "pydantic", "palace_core"}
    default_model = profile | {"PALACE_EMBEDDING_MODEL": ""}
    assert not imports(spawn("remember", "Tea", env=default_model)) & {"rich", "onnxruntime"}


def test_a_pipe_is_plain(spawn, remember):
    text = "Tea " + "and cake " * 40 + "too"
    remember(text)
    shown = spawn("recall", "tea", env={"FORCE_COLOR": "1", "COLUMNS": "40"}).stdout.decode()
    assert shown.splitlines()[1:] == [f"  {text}"] and "\x1b" not in shown


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_locale(spawn, encoding):
    env = {"PYTHONIOENCODING": encoding, "LC_ALL": "C", "PYTHONUTF8": "0"}
    assert spawn("remember", "-", input="Café 東京".encode(), env=env).returncode == 0
    shown = spawn("list", env=env).stdout
    assert "Café 東京".encode() in shown
    (hit,) = json.loads(spawn("recall", "東京", "--json", env=env).stdout)
    assert hit["text"] == "Café 東京"


@posix_only
def test_a_closed_pipe_ends_quietly(spawn, remember):
    remember("Tea")
    reader, writer = os.pipe()
    os.close(reader)
    assert spawn("list", stdout=writer).stderr == b""
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This needs /dev/full.")
def test_output_to_a_full_disk(spawn):
    with Path("/dev/full").open("wb") as full:
        result = spawn("status", stdout=full, env={"PYTHONUNBUFFERED": ""})
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)


@posix_only
def test_a_store_that_cannot_grow(spawn, remember, texts):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    remember("Tea")
    result = spawn("remember", "-", input=b"Cake. " * 100_000, preexec_fn=limit_files)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert texts("list") == ["Tea"]


@posix_only
def test_a_terminal_gets_colour_wrapping_and_progress(in_terminal, tmp_path):
    note = tmp_path / "tea.txt"
    note.write_text("Tea [red]x[/] \x1b[2J " + "and cake " * 30, encoding="utf-8")
    assert "Reading files" in in_terminal("ingest", str(note))[1]
    code, screen = in_terminal("recall", "tea")
    assert code == 0 and "\x1b[36m" in screen
    assert "Tea [red]x[/] \\x1b[2J" in screen
    body = [line for line in screen.splitlines() if "cake" in line]
    assert len(body) > 3 and all(line.startswith("  ") and len(line) <= 60 for line in body)


@posix_only
@pytest.mark.parametrize("how", ["forget --query tea", "erase {id}", "erase --scope home"])
def test_a_terminal_is_asked_first(in_terminal, remember, texts, how):
    arguments = how.format(id=remember("Tea", "--scope", "home")).split()
    assert "Nothing was" in in_terminal(*arguments, answer=b"\n")[1]
    assert texts("list") == ["Tea"]
    assert in_terminal(*arguments, answer=b"y\n")[0] == 0
    assert texts("list") == []


@posix_only
def test_an_interrupt_ends_quietly(in_terminal, remember, texts):
    code, screen = in_terminal("erase", remember("Tea"))
    assert code == 130 and screen.rstrip().endswith("[y/N]:")
    assert texts("list") == ["Tea"]


def test_recall_by_meaning(spawn, real_model, tmp_path):
    env = {"PALACE_EMBEDDING_MODEL": real_model["embedding_model"]}
    (tmp_path / "a.md").write_text("I drive a blue Toyota Corolla.", encoding="utf-8")
    (tmp_path / "b.md").write_text("The soup needs more salt.", encoding="utf-8")
    assert spawn("ingest", "a.md", "b.md", cwd=tmp_path, env=env).stderr == b""
    result = spawn("recall", "which car?", "--json", env=env)
    assert "Toyota" in json.loads(result.stdout)[0]["text"]
    assert result.stderr == b""
