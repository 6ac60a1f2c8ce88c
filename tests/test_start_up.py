"""Every hook is a new process, so what it imports is most of what its host waits for."""

import json
import subprocess
import sys

import pytest

NEEDED_BY_NEITHER = {
    *("pydantic", "pydantic_core", "pydantic_settings", "asyncio", "ssl", "http", "httpx"),
    *("rich", "huggingface_hub", "markdown_it", "charset_normalizer", "yaml", "tomlkit", "fsrs"),
    *("watchfiles", "mcp", "starlette", "chromadb", "psycopg", "torch", "sentence_transformers"),
    "onnx",
    "palace_providers.guards.injection_patterns",
    "palace_providers.guards.secret_patterns",
}
NEEDED_TO_SEARCH = {"numpy", "onnxruntime", "tokenizers", "tantivy"}

PROGRAM = """
import atexit, sys
from palace_cli import main
from palace_hosts import hooks_detached

hooks_detached.detach = lambda *_: None  # nobody waits for that process
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.fixture
def imported_by(home, open_palace, real_model):
    palace = open_palace(**real_model)
    palace.remember("Billing moved to SQLite")
    assert palace.catch_up()
    settings = 'timezone = "Asia/Tokyo"\nowner_ids = ["a:1"]\n[reflection]\nquiet_hours = 2'
    (home / "config.toml").write_text(settings, encoding="utf-8")

    def imported_by(*words, given=""):
        command = [sys.executable, "-c", PROGRAM, *words]
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
        assert "Billing moved" in done.stdout
        return set(done.stderr.split())

    return imported_by


def test_the_wake_up_hook_imports_nothing_heavy(imported_by, tmp_path):
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(tmp_path)}
    modules = imported_by("hook", "claude-code", given=json.dumps(event))
    assert "palace_core" in modules
    assert modules & (NEEDED_BY_NEITHER | NEEDED_TO_SEARCH) == set()


def test_recall_imports_only_what_it_searches_with(imported_by):
    modules = imported_by("recall", "billing")
    assert modules & (NEEDED_BY_NEITHER | NEEDED_TO_SEARCH) == NEEDED_TO_SEARCH
