"""Real git repositories, and logs as Claude Code writes them."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from palace_core import Caller


@pytest.fixture
def git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    seconds = count(1_700_000_000, 60)

    def git(folder, *words, given=None):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        when = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"@{next(seconds)} +0000")
        command = ["git", "-C", str(folder), *who, *map(str, words)]
        subprocess.run(command, input=given, env=os.environ | when, check=True, capture_output=True)

    return git


@pytest.fixture
def commit(git):
    def commit(folder, message, file="a.txt"):
        if not (folder / ".git").exists():
            folder.mkdir(parents=True, exist_ok=True)
            git(folder, "init", "-b", "main")
        (folder / file).write_text(message, encoding="utf-8")
        git(folder, "add", ".")
        git(folder, "commit", "-m", message)
        return folder

    return commit


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app").mkdir()
    return tmp_path / "app"


@pytest.fixture
def agent(palace, app):
    def agent(session="new", folder=app):
        return palace.conversation(Caller(host="claude-code", session=session, folder=folder))

    return agent


class Log:
    def __init__(self, path, folder, branch, ticks):
        self.path, self._ticks = path, ticks
        self._common = {"sessionId": path.stem, "cwd": str(folder), "gitBranch": branch}

    def write(self, role, content, **more):
        at = datetime(2026, 5, 4, tzinfo=UTC) + timedelta(seconds=next(self._ticks))
        record = {"type": role, "message": {"content": content}, "timestamp": at.isoformat()}
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(self._common | record | more), file=file)
        return self

    def user(self, words, **more):
        return self.write("user", words, **more)

    def reply(self, words):
        return self.write("assistant", words)

    def tool(self, name, given, output="", failed=False, **more):
        id = f"call-{next(self._ticks)}"
        self.write("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}])
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        return self.write("user", [result], **more)

    def run(self, command, output="", code=0, **given):
        output = f"Exit code {code}\n{output}" if code else output
        return self.tool("Bash", {"command": command, **given}, output, bool(code))

    def edit(self, file):
        path = f"{self._common['cwd']}/{file}"
        return self.tool("Edit", {"file_path": path, "new_string": "FILE CONTENTS"})


@pytest.fixture
def log(tmp_path, app):
    ticks = count()
    (tmp_path / "logs").mkdir()
    return lambda name="s", branch="main": Log(
        tmp_path / "logs" / f"{name}.jsonl", app, branch, ticks
    )
