"""What a killed process had unpacked or half written is gone after the next erasure."""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from palace_core.plugin import scratch_folder

WORD = "quokkazine"
PROGRAM = """
import os, sys
from palace_core import Palace
from palace_providers.ingest import logs
from palace_providers.transfer import exporting, native
from palace_providers import sqlite_files

def die(*_):
    os._exit(9)

native.bring = logs.LogSync._read_folder = exporting.replace_file = sqlite_files.Database = die
home, method, path = sys.argv[1:]
getattr(Palace.open(home, embedding_model="none", background=False), method)(path)
"""


def holding(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if WORD.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("import_from", "in/all.tar.gz"),
        ("import_from", "in/claude-mem.db"),
        ("ingest", "in/chats.zip"),
        ("export", "out/all.md"),
        ("back_up", "out/backup"),
    ],
)
def test_an_erasure_reaches_what_a_killed_process_left(palace, home, tmp_path, method, name):
    memory = palace.remember(f"I take {WORD}").memory
    given = palace.export(tmp_path / "in" / "all.tar.gz").path.parent
    with zipfile.ZipFile(given / "chats.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([WORD]))
    with closing(sqlite3.connect(given / "claude-mem.db")) as database:
        database.executescript(f"CREATE TABLE t (a); INSERT INTO t VALUES ('{WORD}')")
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", PROGRAM, home, method, tmp_path / name]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(temporary)}).returncode == 9
    assert holding(home / "tmp", tmp_path / "out")
    palace.erase(memory.id)
    assert holding(home, temporary, tmp_path / "out") == []
    assert [*(home / "tmp").iterdir(), *(home / "locks").glob("tmp*")] == []


def test_a_folder_that_is_in_use_is_left_alone(palace, home):
    with scratch_folder(home) as folder:
        palace.erase(palace.remember("A walrus").memory.id)
        assert folder.is_dir()
    assert not folder.exists()
