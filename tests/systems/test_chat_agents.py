"""`claude` and `codex` as chat models. The real ones run in `make test-coding-agents`."""

import json
import os
import sys

import pytest
from filelock import FileLock

from palace_core import UnavailableError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Its stand-ins are scripts.")


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def agent(name, code):
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport json, os, sys\n{code}", "utf-8")
        (tmp_path / name).chmod(0o755)

    return agent


def test_the_cap_is_shared_and_starts_again_each_day(agent, open_palace, home):
    agent(
        "claude", "print(json.dumps({'result': os.environ['PALACE_NO_HOOKS'] + sys.stdin.read()}))"
    )
    settings = {"chat_model": "claude:haiku", "chat_agent": {"daily_calls": 2}}
    for _ in range(2):
        assert open_palace(**settings).ask("Echo.", "trà 🍵") == "1Input:\ntrà 🍵"
    with pytest.raises(UnavailableError, match="2 calls for today are used up"):
        open_palace(**settings).ask("Echo.", "again")
    assert open_palace(**settings).status().chat_usage == "2 of 2 calls today"
    (home / "chat-calls.json").write_bytes(b'{"2020-01-01": 2}')
    assert open_palace(**settings).ask("Echo.", "again")


@pytest.mark.parametrize(
    ("name", "printed", "why"),
    [
        ("claude", {"is_error": True, "result": "Not logged in"}, "Not logged in"),
        ("claude", {"result": "Half", "stop_reason": "max_tokens"}, "not finished"),
        ("codex", {"type": "turn.failed", "error": {"message": "Usage limit"}}, "Usage limit"),
        ("codex", "not an event", "code 2: unknown option"),
    ],
)
def test_a_failure_gives_the_agents_reason(agent, open_palace, name, printed, why):
    agent(name, f"print({json.dumps(printed)!r}); sys.stderr.write('unknown option'); sys.exit(2)")
    palace = open_palace(chat_model=f"{name}:small")
    with pytest.raises(UnavailableError, match=why):
        palace.ask("Be brief.", "Hello")
    assert palace.status().chat_usage == "1 of 50 calls today"


def test_a_missing_agent_uses_no_call(agent, open_palace):
    palace = open_palace(chat_model="codex:small")
    with pytest.raises(UnavailableError, match="`codex` is not on PATH"):
        palace.ask("Be brief.", "Hello")
    assert palace.status().chat_usage == "0 of 50 calls today"


def test_one_that_hangs_is_ended(agent, open_palace):
    agent("claude", "import time; time.sleep(600)")
    with pytest.raises(UnavailableError, match="did not answer in time"):
        open_palace(chat_model="claude:haiku", chat_agent={"timeout": 0.2}).ask("Be brief.", "Hi")


def test_no_process_is_left_behind(agent, open_palace, tmp_path):
    lock = tmp_path / "held by its child"
    held = f"import fcntl, time\nfile = open({str(lock)!r}, 'w')\nfcntl.flock(file, fcntl.LOCK_EX)"
    agent("claude", f"{held}\nos.fork() or time.sleep(600)\nprint(json.dumps({{'result': 'Hi'}}))")
    assert open_palace(chat_model="claude:haiku").ask("Be brief.", "Hello") == "Hi"
    with FileLock(lock, timeout=30) as freed:
        assert freed.is_locked
