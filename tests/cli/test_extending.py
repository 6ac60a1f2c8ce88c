"""`palace plugins`, the help, and completion."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from palace_cli import main

TOOL = '''
def greet() -> str:
    """Say hello."""
    return "hello"

@hookimpl
def register_tools(register):
    register(greet, toolset="manners")
'''


def by_name(listed):
    return {each["name"]: each for each in listed}


def test_plugins_are_listed_with_their_origin_and_state(install, data, run, monkeypatch):
    install("polite", TOOL)
    install("off", "raise RuntimeError('never loaded')")
    install("missing", "import no_such_library")
    late = ("importers", "hosts", "indexes", "settings")
    for what in late:
        install(f"bad_{what}", f"@hookimpl\ndef register_{what}(): raise ValueError('no {what}')")
    monkeypatch.setenv("PALACE_DISABLED_PLUGINS", '["off"]')

    found = by_name(data("plugins"))

    polite = found["polite"]
    assert (polite["state"], polite["package"], polite["version"]) == ("loaded", "polite", "1")
    assert polite["module"].endswith("_polite") and polite["hooks"] == ["register_tools"]
    assert (found["bm25"]["state"], found["bm25"]["package"]) == ("loaded", "palace-memory")
    assert (found["off"]["state"], found["off"]["error"]) == ("disabled", None)
    failed = {name: each["error"] for name, each in found.items() if each["state"] == "failed"}
    assert "no_such_library" in failed.pop("missing")
    assert failed == {f"bad_{what}": f"ValueError: no {what}" for what in late}
    shown = run("plugins")
    assert "no_such_library" in shown.stdout.splitlines()[-1]
    assert shown.stderr == ""


def test_plugins_are_listed_when_the_store_does_not_open(run, monkeypatch):
    monkeypatch.setenv("PALACE_DATABASE_URL", "nosuch://place")
    shown = run("plugins", "--all")
    assert "bm25" in shown.stdout
    assert "did not open" in shown.stderr and "nosuch" in shown.stderr


def test_a_users_plugin_is_not_lost_among_palaces_own(install, run, monkeypatch):
    install("polite", TOOL)
    monkeypatch.setenv("PALACE_DISABLED_PLUGINS", '["qmd"]')
    count, *rows = run("plugins").stdout.splitlines()
    assert "--all" in count
    assert [row.split()[:2] for row in rows] == [["qmd", "disabled"], ["polite", "loaded"]]


def test_a_part_that_fails_in_use_is_listed_and_can_be_traced(install, run):
    install("brittle", "@hookimpl\ndef context_sections(): raise ValueError('no section')")
    assert "in context_sections" in run("--debug", "wake-up").stderr
    assert "Traceback" not in run("wake-up").stderr
    last = run("plugins").stdout.splitlines()[-1]
    assert last == "section:brittle failed when it last ran: ValueError: no section"


def test_the_help_fits_a_screen_and_begins_with_what_a_newcomer_needs(run):
    shown = run("--help").stdout
    assert len(shown.splitlines()) <= 40
    assert "Start here:\n  setup " in shown


def offered(line):
    words = line.split(" ")
    variables = {"COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    result = CliRunner().invoke(main, env=variables | {"_PALACE_COMPLETE": "bash_complete"})
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("palace rec", "plain,recall"),
        ("palace recall --wh", "plain,--why"),
        ("palace setup claude-c", "plain,claude-code"),
        ("palace mcp --tools mann", "plain,manners"),
        ("palace mann", "plain,manners"),
        ("palace manners gr", "plain,greet"),
        ("palace config set forgetting.p", "plain,forgetting.policy"),
        ("palace ingest no", "file,no"),
        ("palace backup no", "dir,no"),
    ],
)
def test_completion(line, expected, install, home):
    install("polite", TOOL)
    assert offered(line) == [expected]
    assert not home.exists()


@pytest.mark.parametrize(
    ("line", "expected"),
    [("palace rec", ["plain,recall"]), ("palace graph li", []), ("palace nosuch x", [])],
)
def test_completion_says_nothing_of_broken_settings(line, expected, home):
    home.mkdir()
    (home / "config.toml").write_text("not = = toml", encoding="utf-8")
    assert offered(line) == expected


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_each_shell_has_a_script(run, shell):
    assert f"_PALACE_COMPLETE={shell}_complete" in run("completion", shell).stdout


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="Needs a new bash")
def test_bash_completes_with_the_script(run):
    program = shlex.quote(shutil.which("palace", path=Path(sys.executable).parent))
    press_tab = f"COMP_WORDS=(palace rem); COMP_CWORD=1; _palace_completion {program}"
    script = f'{run("completion", "bash").stdout}\n{press_tab}; echo "${{COMPREPLY[@]}}"'
    done = subprocess.run(["bash"], input=script, capture_output=True, encoding="utf-8")
    assert (done.stdout, done.stderr) == ("remember\n", "")
