"""QMD itself (make test-qmd), and a stand-in for the ways in which a command can fail."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from palace_core.testing.contracts import IndexContract
from palace_core.testing.contracts.index import NOTES
from palace_providers.indexes.qmd import _word

HOSTS = Path(__file__).resolve().parents[2] / ".hosts"


@pytest.mark.hosts
class TestQmd(IndexContract):
    name = "qmd"

    @pytest.fixture
    def index_options(self, monkeypatch, tmp_path):
        folders = [HOSTS / "qmd/node_modules/.bin", HOSTS / "openclaw/node/bin", os.environ["PATH"]]
        monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
        monkeypatch.setenv("HOME", str(tmp_path / "user"))
        assert shutil.which("qmd"), "Run: make test-qmd"
        yield {"keyword_index": "qmd"}
        assert not (tmp_path / "user").exists()  # where the user's own QMD keeps its files

    def test_recall_and_erasure(self, connect, home):
        palace = connect(embedding_model="none", disabled_plugins=["bm25", "scan"])
        receipts = palace.remember_many({"text": text} for text in NOTES)
        assert palace.catch_up()
        assert [hit.memory.text for hit in palace.recall("where is the heron?")] == [NOTES[2]]

        word = _word(
            "heron",
            next(
                f.index for f in palace._engine.upkeep.indexes if f.index.name == "qmd"
            )._folder.current(),
        ).encode()

        def holders():
            files = (path for path in home.glob("indexes/qmd/**/*") if path.is_file())
            return [path.name for path in files if word in path.read_bytes()]

        assert "index.sqlite" in holders()
        palace.erase(receipts[2].memory.id)
        assert palace.catch_up()
        assert holders() == []

    @pytest.mark.parametrize("content", [b"", b"rubbish" * 1000], ids=["emptied", "garbage"])
    def test_a_damaged_database_heals(self, bench, notes, home, content):
        next(home.glob("indexes/qmd/*/index.sqlite")).write_bytes(content)
        assert bench.palace.recall("herons")[0].memory == notes[2]
        assert bench.palace.catch_up()
        assert bench.search("herons") == [notes[2].serial]


FAULTS = {
    "is not installed": None,
    "QMD failed: no luck": "echo no luck >&2; exit 1",
    "could not be read": "echo hello",
    "did not answer in time": "sleep 600 & wait",
}


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.parametrize("fault", FAULTS)
def test_bm25_answers_when_qmd_cannot(open_palace, tmp_path, fault):
    command = tmp_path / "qmd"
    command.write_text('#!/bin/sh\necho data > "$INDEX_PATH"', encoding="utf-8")
    command.chmod(0o700)
    options = {"keyword_index": "qmd", "disabled_plugins": ["scan"]}
    writer = open_palace(qmd={"command": str(command)}, **options)
    writer.remember_many({"text": text} for text in NOTES)
    assert writer.catch_up()
    command.write_text(f"#!/bin/sh\n{FAULTS[fault]}", encoding="utf-8")
    if FAULTS[fault] is None:
        command.unlink()
    timeout = 0.1 if "time" in fault else 60
    palace = open_palace(qmd={"command": str(command), "timeout": timeout}, **options)
    hits = palace.recall("herons")
    assert [hit.memory.text for hit in hits] == [NOTES[2]]
    assert sum(fault in note for note in hits.notes) == 1
    assert [failure.name for failure in palace.status().failures] == ["search:qmd"]


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
def test_no_word_of_a_query_is_on_its_command_line(open_palace, tmp_path):
    command, calls = tmp_path / "qmd", tmp_path / "calls"
    script = f'#!/bin/sh\necho data > "$INDEX_PATH"; echo "$@" >> "{calls}"; echo file,score'
    command.write_text(script, encoding="utf-8")
    command.chmod(0o700)
    palace = open_palace(keyword_index="qmd", qmd={"command": str(command)})
    palace.remember("heron 水獭")
    assert palace.catch_up()
    palace.recall("heron 水獭")
    said = calls.read_text(encoding="utf-8")
    assert "search" in said
    assert not [form for form in ("heron", "水獭", "水獭".encode().hex()) if form in said]
