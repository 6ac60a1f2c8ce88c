"""`palace setup` and `palace doctor`, on the files of a pretended user."""

import codecs
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_cli.commands import setup
from palace_core import Palace
from palace_hosts import catalogue, changes, clients
from palace_hosts.configs import jsonc

pytestmark = pytest.mark.skipif(os.name == "nt", reason="It needs POSIX modes, links and shell.")

DESKTOP = "Library/Application Support" if sys.platform == "darwin" else ".config"
JSON = '{\n\t// mine\n\t"%s": {\n\t\t"other": {"env": {"pin": "s3cret"}} // beside\n\t}\n}\n'
TOML = '# mine\n[mcp_servers.other]\npin = "s3cret"\n\n# next\n[profiles.a]\nmodel = "m"'
CONFIGS = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (f"{DESKTOP}/Claude/claude_desktop_config.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "copilot": (".copilot/mcp-config.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.jsonc", "mcp"),
    "grok": (".grok/config.toml", "mcp_servers"),
}
every_host = pytest.mark.parametrize("host", CONFIGS)


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    folder = tmp_path / "Zoë O'Neil"
    folder.mkdir()
    for name in list(os.environ):
        hosts = "CLAUDE_|CODEX_|COPILOT_|GEMINI_|GROK_|HERMES_|OPENCLAW_"
        if re.match(f"{hosts}|XDG_CONFIG|XDG_DATA|APPDATA|PALACE_HOME", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    return folder


def run(*words, code=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def report(*words, code=0):
    return json.loads(run(*words, "--json", code=code).stdout)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def handwritten(user, host):
    name, table = CONFIGS[host]
    return write(user / name, TOML if name.endswith("toml") else JSON % table)


def snapshot(folder, backups=True):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in files if backups or "palace-backup" not in p.name}


def load(path):
    return (tomllib.loads if path.suffix == ".toml" else jsonc.read)(path.read_text("utf-8"))


def state(host):
    return next(row["state"] for row in report("setup") if row["host"] == host)


def problems(code=1):
    return " ".join(p for check in report("doctor", code=code)["checks"] for p in check["problems"])


@every_host
def test_setup_is_repeatable_and_remove_undoes_it(user, host):
    config = handwritten(user, host)
    before = snapshot(user)
    assert state(host) == "not set up"
    assert "palace pause --folder" in run("setup", host).stdout
    servers = load(config)[CONFIGS[host][1]]
    assert list(servers) == ["other", "palace"]
    entry = servers["palace"]
    program, *rest = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
    assert Path(program).is_absolute() and os.access(program, os.X_OK) and rest == ["mcp"]
    assert state(host) == "set up"
    installed = snapshot(user)
    assert report("setup", host)["changes"] == []
    assert snapshot(user) == installed
    run("setup", host, "--remove")
    assert snapshot(user, backups=False) == before
    assert report("setup", host, "--remove")["changes"] == []


@pytest.mark.parametrize("host", [*CONFIGS, "hermes", "openclaw"])
def test_remove_deletes_the_files_that_setup_created(user, host):
    run("setup", host)
    run("setup", host, "--tools", "manage")
    run("setup", host, "--remove")
    assert snapshot(user) == {}
    assert not {"palace-memory", "skills", "plugins"} & {path.name for path in user.rglob("*")}


def test_a_file_that_setup_created_is_backed_up_once_the_user_has_added_to_it(user):
    run("setup", "cursor")
    config = user / ".cursor/mcp.json"
    write(config, config.read_text("utf-8").replace('"args"', '"env": {"A": "mine"}, "args"'))
    (change,) = [c for c in report("setup", "cursor", "--remove")["changes"] if c["backup"]]
    assert "mine" in Path(change["backup"]).read_text("utf-8")


@pytest.mark.parametrize("text", ["", "{}", '{\n  "mcpServers": {}\n}\n'])
def test_remove_leaves_what_the_user_had_empty(user, text):
    config = write(user / ".cursor/mcp.json", text)
    run("setup", "cursor")
    run("setup", "cursor", "--remove")
    assert config.read_text("utf-8") == text


def test_remove_keeps_later_edits(user):
    config = handwritten(user, "codex")
    run("setup", "codex")
    write(config, config.read_text("utf-8") + "\n# later\n[later]\na = 1\n")
    run("setup", "codex", "--remove")
    assert config.read_text("utf-8") == TOML + "\n\n# later\n[later]\na = 1\n"


@every_host
def test_a_dry_run_writes_nothing_and_shows_only_palace(user, host):
    handwritten(user, host)
    before = sorted(user.rglob("*")), snapshot(user)
    shown = run("setup", host, "--dry-run").output
    assert re.search(r"\+ .*palace", shown) and "s3cret" not in shown
    assert (sorted(user.rglob("*")), snapshot(user)) == before
    run("setup", host)
    installed = snapshot(user)
    shown = run("setup", host, "--dry-run", "--remove").output
    assert re.search(r"- .*palace", shown) and "s3cret" not in shown
    assert snapshot(user) == installed


@pytest.mark.parametrize(
    ("host", "name", "content"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": '),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": {}}}'),
        ("codex", ".codex/config.toml", "a = = 1"),
        ("codex", ".codex/config.toml", "mcp_servers = 1"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16-le")),
        ("cursor", ".cursor/mcp.json", codecs.BOM_UTF16_LE + b"{"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": {"palace": {"url": "http://localhost"}}}'),
    ],
)
def test_a_config_that_cannot_be_used_is_refused_with_nothing_changed(user, host, name, content):
    config = write(user / name, content)
    before = snapshot(user)
    assert str(config) in run("setup", host, code=1).stderr
    assert snapshot(user) == before


def test_a_failed_write_undoes_those_before_it(user, monkeypatch):
    handwritten(user, "claude-code")
    before, real = snapshot(user), changes.write_atomically

    def full_disk(path, content):
        if path.name == "SKILL.md":
            raise OSError(28, "No space left on device")
        real(path, content)

    monkeypatch.setattr(changes, "write_atomically", full_disk)
    assert "No space" in run("setup", "claude-code", code=1).stderr
    assert snapshot(user, backups=False) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encoding_line_endings_mode_and_link_survive(user, encoding):
    raw = '{\r\n  "name": "Zoë"\r\n}\r\n'.encode(encoding)
    target = write(user / "dotfiles/mcp.json", raw)
    target.chmod(0o640)
    link = user / ".cursor/mcp.json"
    link.parent.mkdir()
    link.symlink_to(target)
    backup = Path(report("setup", "cursor")["changes"][0]["backup"])
    text = target.read_bytes().decode(encoding)
    assert target.read_bytes()[:4] == raw[:4] and text.count("\n") == text.count("\r\n")
    assert json.loads(text)["name"] == "Zoë" and "palace" in json.loads(text)["mcpServers"]
    assert link.is_symlink() and backup.read_bytes() == raw
    assert {path.stat().st_mode & 0o777 for path in (target, backup)} == {0o640}
    run("setup", "cursor", "--remove")
    assert link.is_symlink() and target.read_bytes() == backup.read_bytes() == raw


def test_tool_sets_and_the_users_additions_stay_until_changed(user):
    config, keys = user / ".cursor/mcp.json", ("mcpServers", "palace")
    run("setup", "cursor", "--tools", "manage")
    text = jsonc.put(config.read_text("utf-8"), (*keys, "env"), {"A": "1"})
    write(config, jsonc.put(text, (*keys, "args", 3), "--agent=critic"))
    assert report("setup", "cursor")["changes"] == []
    run("setup", "cursor", "--tools", "default")
    entry = load(config)["mcpServers"]["palace"]
    assert (entry["args"], entry["env"]) == (["mcp", "--agent=critic"], {"A": "1"})
    assert "manage" in run("setup", "cursor", "--tools", "nonsense", code=1).stderr


@pytest.mark.parametrize(
    ("host", "name"), [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_hooks_join_the_users_own_and_run_in_a_shell(user, host, name):
    theirs = {"hooks": [{"type": "command", "command": "say 'done"}]}
    config = write(user / name, json.dumps({"hooks": {"Stop": [theirs]}}))
    store = user / "a $store; of mine"
    run("setup", host)
    run("--home", store, "setup", host)
    hooks = load(config)["hooks"]
    events = {"SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd"}
    assert set(hooks) == events | (
        {"SubagentStop", "PostToolUseFailure"} if host == "claude-code" else {"PostToolUse"}
    )
    assert hooks["Stop"][0] == theirs and len(hooks["Stop"]) == 2
    with Palace.open(store, background=False) as palace:
        palace.remember("The staging database is called heron.")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(user)}
    ran = subprocess.run(
        ["sh", "-c", hooks["UserPromptSubmit"][0]["hooks"][0]["command"]],
        input=json.dumps(event | {"prompt": "What is the staging database called?"}).encode(),
        capture_output=True,
        check=True,
    )
    assert b"heron" in ran.stdout
    run("setup", host, "--remove")
    assert load(config) == {"hooks": {"Stop": [theirs]}}


@pytest.mark.parametrize(
    ("host", "variable", "name"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("grok", "GROK_HOME", "config.toml"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
    ],
)
def test_a_hosts_own_variable_moves_its_files(user, tmp_path, monkeypatch, host, variable, name):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    monkeypatch.setenv("PALACE_HOME", str(tmp_path / "store"))
    assert report("setup", host)["command"][-2:] == ["--home", str(tmp_path / "store")]
    assert (tmp_path / "elsewhere" / name).is_file()
    assert not list(user.iterdir()) and not (tmp_path / "store").exists()


def test_opencode_2s_layout_is_followed(user):
    config = write(user / ".config/opencode/opencode.json", '{"mcp": {"servers": {"a": {}}}}')
    run("setup", "opencode")
    assert list(load(config)["mcp"]) == ["servers"] and "palace" in load(config)["mcp"]["servers"]


def test_antigravity_gets_a_snippet(user):
    snippet = report("setup", "antigravity")["instructions"][0].partition("\n")[2]
    assert json.loads(snippet)["mcpServers"]["palace"]["args"] == ["mcp"]
    assert not list(user.iterdir())


def test_a_skill_that_the_user_took_over_is_left_alone(user):
    skill = write(user / ".cursor/skills/palace-memory/SKILL.md", "My own.")
    run("setup", "cursor")
    run("setup", "cursor", "--remove")
    assert skill.read_text("utf-8") == "My own."


def test_claude_desktop_on_windows_is_set_up_where_its_package_reads(user, monkeypatch):
    monkeypatch.setattr(catalogue, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delenv("LOCALAPPDATA", raising=False)
    for place in (
        "Roaming/Claude",
        "Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude",
        "Local/Claude-Data/claude_pzs8sxrjxfjjc",
    ):
        (folder := user / "AppData" / place).mkdir(parents=True)
        run("setup", "claude-desktop")
        assert "palace" in (folder / "claude_desktop_config.json").read_text("utf-8")


def test_an_unknown_host_gets_the_known_names():
    assert "claude-code, claude-desktop" in run("setup", "claude", code=1).stderr


def test_a_missing_extra_is_told(monkeypatch):
    monkeypatch.setattr(clients, "find_spec", lambda name: None)
    assert ".[mcp]" in run("setup", "cursor").stdout
    assert ".[mcp]" in problems()


def test_doctor_finds_each_fault_of_a_host_and_setup_mends_it(user):
    run("setup", "codex")
    config = user / ".codex/config.toml"
    (user / ".codex/hooks.json").unlink()
    assert state("codex") == "outdated"
    assert re.search("hooks.json. Run `palace setup codex`", problems())
    write(config, '[mcp_servers.palace]\ncommand = "/gone/palace"\nargs = ["mcp"]\n')
    assert "cannot be started" in problems()
    run("setup", "codex")
    assert problems(code=0) == ""
    write(config, config.read_text("utf-8") + "enabled = false\n")
    assert "switched off" in problems()
    write(config, "[")
    assert state("codex") == "unreadable" and str(config) in problems()


def test_doctor_checks_the_store_without_creating_it(user, monkeypatch):
    assert problems(code=0) == "" and not list(user.iterdir())
    run("pause")
    assert "palace resume" in run("doctor").stdout
    write(user / ".palace/config.toml", "[")
    assert "config.toml" in problems()


def test_doctor_reports_what_status_does(user):
    with Palace.open(background=False) as palace:
        palace.view.backend.failures.record("capture", "The disk was full.")
    assert "capture: The disk was full." in problems()


def test_the_example_in_the_manual(user):
    page = (Path(__file__).parents[2] / "docs/guides/coding-agents.md").read_text("utf-8")
    states = []
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        run(*shlex.split(line, comments=True)[1:])
        states.append(state("gemini"))
    assert states == ["not set up", "not set up", "set up", "set up", "not set up"]


def test_cursors_own_hooks_stay(user):
    mine = '{"version": 1, "hooks": {"postToolUse": [{"command": "./mine.sh"}]}}'
    path = write(user / ".cursor/hooks.json", mine)
    run("setup", "cursor")
    first, ours = load(path)["hooks"]["postToolUse"]
    assert first == {"command": "./mine.sh"} and ours["command"].endswith(" hook cursor")
    run("setup", "cursor", "--remove")
    assert path.read_text("utf-8") == mine


def test_another_plugin_called_palace_is_not_replaced(user):
    write(user / ".config/opencode/plugins/palace.js", "export default {}")
    before = snapshot(user)
    assert "did not write this plugin" in run("setup", "opencode", code=1).output
    run("setup", "opencode", "--remove")
    assert snapshot(user) == before


def test_past_conversations_come_in_only_when_the_user_says_so(user, monkeypatch):
    assert "Found no past conversations" in run("setup", "claude-code", "--logs").output
    said = {"type": "user", "sessionId": "s", "message": {"content": "Pears ripen in June"}}
    write(user / ".claude/projects/-srv-orchard/s.jsonl", json.dumps(said) + "\n")
    assert "again with --logs" in run("setup", "claude-code").output
    run("setup", "claude-code", "--logs", "--dry-run")
    monkeypatch.setattr(setup, "can_ask", lambda: True)
    assert "past conversations" not in run("setup", "claude-code", "--no-logs").output
    assert "Bring them in" in CliRunner().invoke(main, ["setup", "claude-code"], input="n").output
    assert not (user / ".palace").exists()
    assert "1 memory added" in CliRunner().invoke(main, ["setup", "claude-code"], input="y").output
    assert report("setup", "claude-code", "--logs")["ingested"]["unchanged"] == 1
