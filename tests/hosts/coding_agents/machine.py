"""A scratch home in which the real coding agents run, with no credentials and no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.hosts.coding_agents.scripted import Model, Step

MODULES = Path(__file__).parents[3] / ".hosts" / "coding-agents" / "node_modules"

# npm ran no install scripts, so the programs are taken from their platforms' packages.
PROGRAMS = {
    "claude-code": "@anthropic-ai/claude-code-*/claude",
    "codex": ".bin/codex",
    "gemini": ".bin/gemini",
    "copilot": ".bin/copilot",
    "opencode": "opencode-*-*/bin/opencode",
    "opencode2": "@opencode/cli-*/bin/opencode",
}
_ARGUMENTS = {
    "claude-code": ["--allowedTools", "Bash,Write", "-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
    "gemini": ["--yolo", "--model", "gemini-2.5-flash", "-p"],
    "copilot": ["--allow-all-tools", "-p"],
    "opencode": ["run", "--auto"],
    "opencode2": ["run", "--standalone", "--auto"],
}
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "COPILOT_AUTO_UPDATE": "false",
    "COPILOT_OFFLINE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "npm_config_offline": "true",
}
_CODEX = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
"""
_GEMINI = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


def program(host: str) -> Path:
    return min(MODULES.glob(PROGRAMS[host]), key=lambda path: len(str(path)))


class Machine:
    def __init__(self, folder: Path, model: Model) -> None:
        self.home, self.project, self.model = folder / "home", folder / "orchard", model
        path = [Path(sys.executable).parent, Path(shutil.which("node") or "node").parent]
        self.variables = _QUIET | {
            "PATH": os.pathsep.join([*map(str, path), os.defpath]),
            "HOME": str(self.home),
            "PWD": str(self.project),
            "LANG": "C.UTF-8",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), model.url),
            "NO_PROXY": "127.0.0.1,localhost",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "none",
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": "scripted",
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "none"},
            "models": {"m": {}},
        }
        opencode = {"model": "scripted/m", "provider": {"scripted": provider}, "share": "disabled"}
        self.write(".palace/config.toml", 'embedding_model = "none"\n')
        self.write(".codex/config.toml", _CODEX.format(url=model.url))
        self.write(".gemini/settings.json", _GEMINI)
        self.write(".config/opencode/opencode.json", opencode)
        self.project.mkdir(exist_ok=True)
        self.run("git", "init", "--quiet")

    def write(self, name: str, content: Any) -> None:
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")

    def run(self, *command: str | Path) -> str:
        ran = subprocess.run(
            command,
            cwd=self.project,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr

    def ask(self, host: str, prompt: str, *script: Step, options: tuple[str, ...] = ()) -> str:
        """Run one turn, and return what the host printed. The model keeps what it was sent."""
        self.model.script, self.model.requests = list(script), []
        *first, last = _ARGUMENTS[host]
        words = [*first, *options, last] if last == "-p" else [*first, last, *options]
        printed = self.run(program(host), *words, prompt)
        assert not self.model.script, printed
        return printed
