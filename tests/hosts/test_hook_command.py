"""`palace hook` as a host runs it: a process of its own for each event."""

import ctypes
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from palace_hosts.hooks_detached import catch_up

PAGE = Path(__file__).parents[2] / "docs" / "hosts.md"


@pytest.fixture(autouse=True)
def _private(_private_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def palace_command(*arguments, input=b"", python=(), **options):
    command = [sys.executable, "-P", *python, "-m", "palace_cli", *arguments]
    return subprocess.run(command, input=input, capture_output=True, timeout=60, **options)


def hook(name, host="claude-code", options=None, **fields):
    event = {"hook_event_name": name, "session_id": host, "cwd": str(Path.cwd())} | fields
    raw = json.dumps(event, ensure_ascii=False).encode()
    done = palace_command("hook", host, input=raw, **options or {})
    assert done.returncode == 0, done.stderr
    return done


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def texts(palace):
    return [memory.text for memory in palace.list()]


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_bytes(b'{"type": "user", "message": {"content": "Save this"}}\n')
    return str(path)


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    def install_plugin(source):
        (info := tmp_path / "site" / "extra-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_bytes(b"Name: extra\nVersion: 1\n")
        (info / "entry_points.txt").write_bytes(b"[palace]\nextra = extra\n")
        (info.parent / "extra.py").write_text(source, encoding="utf-8")
        monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)

    return install_plugin


def test_the_example_carries_a_fact_from_one_host_to_the_other():
    example = re.search(r"```console\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
    for line in example.splitlines():
        _, _, event, _, _, *arguments = shlex.split(line)
        done = palace_command(*arguments, input=event.encode())
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert (arguments, output["hookEventName"]) == (["hook", "codex"], "UserPromptSubmit")
    assert "called heron" in output["additionalContext"]


def test_stdout_is_one_json_value_whatever_plugins_and_the_locale_do(
    palace, install_plugin, monkeypatch
):
    palace.remember("Thích trà 🍵", kind="preference")
    install_plugin(
        "import atexit, os\nprint('noise')\nos.write(1, b'noise')\natexit.register(print, 'noise')"
    )
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = hook("UserPromptSubmit", prompt="Thích trà nào?")
    assert "Thích trà 🍵" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert done.stderr.count(b"noise") == 3


@pytest.mark.parametrize(
    "line",
    [
        "hook",
        "hook vim",
        "hook codex --new",
        "hook codex more",
        "--new hook codex",
        "--home hook codex",
        "--home status hook",
    ],
)
def test_wrong_usage_exits_0(line):
    done = palace_command(*line.split())
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"Error" in done.stderr


def test_other_commands_still_exit_2():
    assert palace_command("--home", "hook", "recall", "hook", "--new").returncode == 2


@pytest.mark.parametrize("raw", [b"", b"{\xff", b'[{"hook_event_name": 1}]'])
def test_bad_input_exits_0_and_shows_in_status(palace, raw):
    done = palace_command("hook", "codex", input=raw)
    assert (done.returncode, done.stdout, done.stderr.count(b"hook_event_name")) == (0, b"", 1)
    assert [each.name for each in palace.status().failures] == ["host:codex:hook"]


def test_a_broken_config_exits_0(home):
    home.mkdir()
    (home / "config.toml").write_bytes(b"timezone = ")
    done = hook("SessionStart")
    assert b"config.toml" in done.stderr
    assert json.loads(done.stdout) == {
        "systemMessage": "Palace: memory failed. Run `palace doctor` to see why."
    }


def test_before_compaction_on_a_healthy_store(palace, transcript):
    done = hook("PreCompact", transcript_path=transcript)
    assert (done.stdout, done.stderr, texts(palace)) == (b"", b"", ["Save this"])
    eventually(lambda: not any(palace.status().backlogs.values()))


def test_before_compaction_on_a_locked_store(palace, home, transcript):
    with closing(sqlite3.connect(home / "palace.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        done = hook("PreCompact", transcript_path=transcript)
        assert (done.stdout, b"locked" in done.stderr, b"gave up" in done.stderr) == (
            b"",
            True,
            False,
        )
        assert "capture" in [each.name for each in palace.status().failures]
    eventually(lambda: texts(palace) == ["Save this"])


def _obey_permissions():
    if os.geteuid() == 0:
        drop_capability, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It drops a capability of root's.")
def test_before_compaction_on_an_unwritable_store(open_palace, home, transcript):
    open_palace().close()
    modes = {path: path.stat().st_mode for path in [home, *home.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & 0o555)
    done = hook("PreCompact", transcript_path=transcript, options={"preexec_fn": _obey_permissions})
    assert (done.stdout, b"writable" in done.stderr, b"Traceback" in done.stderr) == (
        b"",
        True,
        False,
    )
    for path, mode in modes.items():
        path.chmod(mode)
    hook("Stop", transcript_path=transcript)
    assert texts(open_palace()) == ["Save this"]


def test_the_end_leaves_everything_to_a_process_that_holds_no_pipe(palace, home, transcript):
    Path("filelock.py").write_bytes(b"raise SystemExit('a module of the project')")
    with closing(sqlite3.connect(home / "palace.db")) as other:
        other.execute("BEGIN IMMEDIATE")  # so that process cannot finish before the pipes close
        options = {"python": ["-X", "importtime"]}
        done = hook("SessionEnd", transcript_path=transcript, options=options)
    assert (b"palace_hosts" in done.stderr, b"palace_core" in done.stderr) == (True, False)
    eventually(lambda: texts(palace) and not any(palace.status().backlogs.values()))


def test_a_missing_model_is_not_downloaded(palace, monkeypatch, install_plugin, tmp_path):
    palace.remember("The staging database is heron")
    monkeypatch.delenv("PALACE_EMBEDDING_MODEL")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-models"))
    install_plugin(
        "import os\nfrom palace_providers.models.onnx import OnnxEmbedder\n"
        "OnnxEmbedder.install = lambda self: os.write(2, b'fetching')"
    )
    done = hook("UserPromptSubmit", prompt="Which staging database?")
    assert (b"heron" in done.stdout, b"fetching" in done.stderr) == (True, False)


def test_catching_up_does_not_pile_up(palace, home):
    palace.remember("Something to index")
    (home / "locks").mkdir(exist_ok=True)
    with FileLock(home / "locks" / "catch-up-waiting"):
        catch_up(palace)
    assert any(palace.status().backlogs.values())
    catch_up(palace)
    assert not any(palace.status().backlogs.values())


def test_oversized_input_is_refused_with_its_cause(palace):
    done = hook("UserPromptSubmit", prompt="word " * 2**22)
    assert b"over 8 MiB" in done.stderr
    assert "too large" in json.loads(done.stdout)["systemMessage"]
    assert ["too large" in failure.message for failure in palace.status().failures] == [True]
    assert texts(palace) == []
