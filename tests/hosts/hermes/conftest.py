"""Hermes, in its own environment and process, with Palace installed as its page says."""

import json
import os
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PYTHON = ROOT / ".hosts" / "hermes" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

CONFIG = """\
model:
  context_length: 128000
security:
  tirith_enabled: false
model_catalog:
  enabled: false
compression:
  in_place: false
  protect_first_n: 0
  protect_last_n: 2
memory:
  # The built-in files stay on.
  memory_enabled: true
  user_profile_enabled: true
  nudge_interval: 0
"""


class Remote:
    """Its methods are those of an object in the driver's process."""

    def __init__(self, call):
        self._call = call

    def __getattr__(self, method):
        return partial(self._call, method)


class Hermes:
    def __init__(self, folder):
        self._process = subprocess.Popen(
            [PYTHON, Path(__file__).with_name("driver.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            encoding="utf-8",
        )

    def run(self, function, /, *arguments, **keywords):
        print(json.dumps([function, arguments, keywords]), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        assert reply, "Hermes has stopped. Its traceback is in the captured stderr."
        return json.loads(reply)

    def make(self, kind, /, *arguments, **keywords):
        return Remote(partial(self.run, "call", self.run(kind, *arguments, **keywords)))

    def exit(self):
        if self._process.returncode is None:
            self._process.communicate(timeout=60)


@pytest.fixture
def hermes_home(tmp_path, monkeypatch, _private_environment):
    if not PYTHON.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run `make test-hermes`.")
    folder = tmp_path / ".hermes"
    folder.mkdir()
    (folder / "config.yaml").write_text(CONFIG, encoding="utf-8")
    for name in [name for name in os.environ if re.search("HERMES|_API_KEY|_PROXY", name.upper())]:
        monkeypatch.delenv(name)
    for name, value in {
        "HOME": tmp_path,
        "USERPROFILE": tmp_path,
        "HERMES_HOME": folder,
        "HERMES_DISABLE_LAZY_INSTALLS": 1,
        "DO_NOT_TRACK": 1,
        "PALACE_EMBEDDING_MODEL": "none",
    }.items():
        monkeypatch.setenv(name, str(value))
    page = (ROOT / "docs" / "guides" / "assistants.md").read_text(encoding="utf-8")
    program, *arguments = shlex.split(re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1])
    subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)
    return folder


@pytest.fixture
def start_hermes(hermes_home, tmp_path):
    started = []

    def start(folder=tmp_path):
        started.append(Hermes(folder))
        return started[-1]

    yield start
    for hermes in started:
        hermes.exit()


@pytest.fixture
def hermes(start_hermes):
    return start_hermes()
