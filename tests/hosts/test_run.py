"""`palace run` with stand-ins for the agents, and `wake-up`, `pause` and `resume`."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomlkit
from click.testing import CliRunner

from palace_cli import main
from palace_core import Caller, Message
from palace_hosts.codex_profile import with_context

PALACE = [sys.executable, "-m", "palace_cli"]
PREFERENCE = 'Prefers "tabs" & 100% tea 🍵'
PRELUDE = f"""#!{sys.executable}
import json, os, signal, subprocess, sys, time
from pathlib import Path

def write(name, *records):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\\n" for record in records)
    return str(path)

def turn(role, text, cwd=os.getcwd()):
    return dict(type=role, sessionId="s", cwd=cwd, message=dict(id="m", content=text))
"""


@pytest.fixture(autouse=True)
def _private(_private_environment, monkeypatch, tmp_path):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("The stand-ins are scripts.")
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def stand_in(name, body):
        (folder / name).write_text(PRELUDE + body, encoding="utf-8")
        (folder / name).chmod(0o755)

    return stand_in


def run(*arguments):
    return subprocess.run([*PALACE, "run", *arguments], capture_output=True, timeout=90)


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def turns(palace):
    return sorted(memory.text for memory in palace.list(kind="turn"))


def test_claude_gets_context_and_only_its_own_conversation_is_captured(palace, stand_in, tmp_path):
    palace.remember(PREFERENCE, kind="preference")
    (older := tmp_path / ".claude/projects/p/older.jsonl").parent.mkdir(parents=True)
    older.touch()
    stand_in(
        "claude",
        """
print(json.dumps([sys.argv[1], Path(sys.argv[2]).read_text("utf-8"), sys.argv[3:]]))
write(".claude/projects/p/s.jsonl", turn("user", "Question"), turn("assistant", "Answer"))
write(".claude/projects/p/older.jsonl", turn("user", "In another terminal"))
write(".claude/projects/q/t.jsonl", turn("user", "In another project", "/elsewhere"))
sys.exit(2)
""",
    )
    done = run("claude", "--help", "--", "a b")
    option, context, rest = json.loads(done.stdout)
    assert (done.returncode, option, rest) == (
        2,
        "--append-system-prompt-file",
        ["--help", "--", "a b"],
    )
    assert "100% tea 🍵" in context
    assert turns(palace) == ["Answer", "Question"]
    run("claude", "--continue")
    assert "In another terminal" in turns(palace)


def test_what_hooks_captured_is_not_doubled(palace, stand_in):
    stand_in(
        "claude",
        """
path = write(".claude/projects/p/s.jsonl", turn("user", "Question"))
event = dict(hook_event_name="Stop", session_id="s", cwd=os.getcwd(), transcript_path=path)
event = json.dumps(event | dict(last_assistant_message="Two"))
subprocess.run([sys.executable, "-m", "palace_cli", "hook", "claude-code"], input=event.encode())
write(".claude/projects/p/s.jsonl", turn("assistant", "One"), turn("assistant", "Two"))
""",
    )
    run("claude")
    assert turns(palace) == ["One", "Question", "Two"]


def test_codex_keeps_the_users_own_instructions(palace, stand_in, tmp_path):
    palace.remember(PREFERENCE, kind="preference")
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_bytes(b'developer_instructions = "Be brief"')
    stand_in(
        "codex",
        """
profile = Path.home() / ".codex" / f"{sys.argv[2]}.config.toml"
print(json.dumps([sys.argv[1:], profile.read_text("utf-8"), profile.stat().st_mode & 0o777]))
write(
    ".codex/sessions/2025/03/14/rollout-1.jsonl",
    dict(type="session_meta", payload=dict(id="s", cwd=os.getcwd())),
    dict(type="event_msg", payload=dict(type="user_message", message="Question")),
)
""",
    )
    context = palace.wake_up().text
    (option, name, *rest), profile, mode = json.loads(run("codex", "exec").stdout)
    assert (option, rest, mode, turns(palace)) == ("--profile", ["exec"], 0o600, ["Question"])
    assert tomllib.loads(profile) == {"developer_instructions": f"Be brief\n\n{context}"}
    assert not (tmp_path / f".codex/{name}.config.toml").exists()


@pytest.mark.parametrize("option", [[], ["-p", "mine"], ["--profile=mine"], ["-pmine"]])
def test_codex_keeps_the_users_profile_and_what_they_change(tmp_path, option):
    theirs = tmp_path / ("mine.config.toml" if option else "config.toml")
    theirs.write_bytes(b'# Mine\nmodel = "a"\n[tui]\ntheme = "dark"\n')
    (context := tmp_path / "context.md").write_text(PREFERENCE, encoding="utf-8")
    with with_context(tmp_path, context, ["exec", *option, "--", "-p"]) as (_, name, *rest):
        profile = tmp_path / f"{name}.config.toml"
        settings = tomllib.loads(profile.read_text(encoding="utf-8"))
        assert settings["developer_instructions"] == PREFERENCE
        assert (rest, settings.get("model")) == (["exec", "--", "-p"], "a" if option else None)
        settings.setdefault("tui", {})["mouse"] = True
        profile.write_text(tomlkit.dumps(settings | {"model": "b"}), encoding="utf-8")
    assert theirs.read_bytes() == b'# Mine\nmodel = "b"\n[tui]\ntheme = "dark"\nmouse = true\n'


def test_codex_gets_no_profile_where_it_would_not_take_one(palace, stand_in, tmp_path):
    palace.remember(PREFERENCE, kind="preference")
    stand_in("codex", 'print(json.dumps([*sys.argv[1:], os.environ["PALACE_RUN_HOST"]]))')
    assert json.loads(run("codex", "login", "status").stdout)[:-1] == ["login", "status"]
    (tmp_path / "project/.codex").mkdir()
    (tmp_path / "project/.codex/config.toml").write_bytes(b'developer_instructions = "Ours"')
    done = run("codex", "exec")
    assert (json.loads(done.stdout), b"was not added" in done.stderr) == (["exec", ""], True)


def test_any_other_command_gets_a_file_that_is_then_removed(palace, stand_in):
    palace.remember("Prefers tabs", kind="preference")
    stand_in("other", 'print(p := os.environ["PALACE_CONTEXT_FILE"]); print(Path(p).read_text())')
    path, _, context = run("other").stdout.decode().partition("\n")
    assert ("Prefers tabs" in context, Path(path).exists()) == (True, False)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_reaches_the_agent_and_its_words_are_still_captured(palace, stand_in, name):
    stand_in(
        "claude",
        """
signal.signal(signal.SIGINT, signal.SIG_DFL)
print(write(".claude/projects/p/s.jsonl", turn("user", "Question")), flush=True)
time.sleep(60)
""",
    )
    options = {
        "stdout": subprocess.PIPE,
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen([*PALACE, "run", "claude"], **options) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
    assert (process.returncode, turns(palace)) == (128 + getattr(signal, name), ["Question"])


def test_a_broken_store_does_not_stop_the_agent(home, stand_in):
    home.mkdir()
    (home / "config.toml").write_bytes(b"timezone = ")
    stand_in("claude", "sys.exit(7)")
    done = run("claude")
    assert (done.returncode, b"config.toml" in done.stderr) == (7, True)


def test_a_missing_agent_is_named():
    done = run("no-such-agent")
    assert (done.returncode, b"no-such-agent" in done.stderr) == (127, True)


def test_wake_up_is_for_this_folder_or_a_scope(palace):
    palace.remember("Prefers tabs", kind="preference", scope="projects/project")
    palace.remember("Prefers spaces", kind="preference", scope="projects/other")
    assert preferences_in(command("wake-up", "--agent", "reviewer").stdout) == ["tabs"]
    assert preferences_in(command("wake-up", "--scope", "projects/other").stdout) == ["spaces"]
    nothing = json.loads(command("wake-up", "--budget", "5", "--json").stdout)
    assert (nothing["text"], nothing["left_out"]) == ("", {"Preferences": 1})


def preferences_in(context):
    return [word for word in ("tabs", "spaces") if word in context]


def test_pause_and_resume_show_in_status(palace):
    def captures(text):
        return palace.conversation(Caller(folder=Path.cwd())).capture([Message("user", text)])

    command("pause")
    command("pause", "--folder", ".")
    assert f"paused everywhere, in {Path.cwd()}" in command("status").stdout
    assert json.loads(command("resume", "--json").stdout) == {"paused": [str(Path.cwd())]}
    assert ("--folder" in command("resume").stderr, captures("One")) == (True, 0)
    assert command("resume", "--folder", ".").stdout == "Capture is not paused.\n"
    assert captures("Two") == 1
