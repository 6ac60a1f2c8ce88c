"""Old data opens, and old programs run."""

import json
import runpy
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from palace_core.store import Query
from palace_providers.stores.sqlite import migrations
from palace_providers.stores.sqlite.store import SqliteStore
from palace_providers.transfer import records

HERE = Path(__file__).parent
FORMATS = range(1, len(migrations.MIGRATIONS) + 1)


@pytest.fixture(params=[*FORMATS, "fresh"])
def expected(request, tmp_path):
    """Unpacks a store of each format there has been. A new format needs make_store.py run."""
    if request.param == "fresh":
        runpy.run_path(str(HERE / "make_store.py"))["make"](tmp_path)
    else:
        with tarfile.open(HERE / f"format-{request.param}.tar.xz") as tar:
            tar.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def old(expected, open_palace, tmp_path, fake_model):
    return open_palace(tmp_path / "store", **fake_model)


def assert_holds(found, wanted):
    """Later versions may add fields."""
    pairs = zip(found, wanted, strict=True)
    assert [{name: item.to_dict()[name] for name in fields} for item, fields in pairs] == wanted


def test_an_old_store_opens_whole(old, expected):
    with closing(SqliteStore(old.home / "palace.db")) as store:
        assert_holds(store.events(), expected["events"])
        assert_holds(store.memories(Query(order="written")), expected["memories"])
        store.replay()
        assert_holds(store.memories(Query(order="written")), expected["memories"])
    assert [memory.id for memory in old.review()] == expected["review"]
    for name, ids in expected["links"].items():
        assert [link.memory.id for link in old.graph.links(name, history=True)] == ids


def test_an_old_store_is_recalled_from_and_keeps_its_vectors(old, expected, fake_model):
    old.systems.configure("statements", enabled=False)  # it embeds sentences of its own
    for upkeep in (lambda: True, old.catch_up, old.reindex):
        assert upkeep()
        answers = {query: old.recall(query)[0].memory.text for query in expected["answers"]}
        assert answers == expected["answers"]
    assert old.status().failures == []
    embedded_now = {text for call in fake_model["plugins"][0].calls for text in call}
    assert expected["embedded"]
    assert embedded_now.isdisjoint(expected["embedded"])


def test_an_old_store_is_written_to(old, expected):
    before = old.count()
    old.remember_many(expected["repeats"])
    assert old.count() == before
    for text in expected["erased"]:
        assert old.acting_as("import").remember(text).outcome == "rejected"
    assert old.remember("Indent freely", key="style", expected_revision=3).memory.revision == 4
    assert old.remember("A new pelican", session="s1").memory.position == 3
    assert old.catch_up()
    assert old.recall("pelican")[0].memory.text == "A new pelican"
    erasure = old.erase(old.recall("billing")[0].memory.id)
    assert (len(erasure.ids), erasure.unreached) == (3, ())


@pytest.mark.parametrize("version", range(1, records.VERSION + 1))
def test_an_old_export_is_restored(version, palace):
    """A new version needs make_export.py run."""
    with tarfile.open(file := HERE / f"export-{version}.tar.gz") as tar:
        tables = {
            name: [json.loads(line) for line in tar.extractfile(f"palace-export/{name}.jsonl")]
            for name in ("memories", "events")
        }
    report = palace.import_from(file, restore=True, wait=False)
    assert (report.skipped, report.notices) == ({}, [])
    with closing(SqliteStore(palace.home / "palace.db")) as store:
        assert_holds(store.memories(Query(order="written")), tables["memories"])
        # Erasures are taken in first.
        assert_holds(store.events(), sorted(tables["events"], key=lambda e: e["type"] != "erased"))
    assert palace.recall("Ada lives")[0].memory.text == "Ada lives in Rome"
    assert [link.object for link in palace.graph.links("Ada")] == ["Initech"]
    assert (
        palace.remember("Redis缓存每天凌晨清理", scope="users/a%2Fb", at="1969-07-20").outcome
        == "duplicate"
    )
    erased = "The safe is behind the quokka painting."
    assert palace.acting_as("import").remember(erased).outcome == "rejected"
    assert palace.import_from(file, wait=False).added == {}


@pytest.mark.parametrize("program", sorted(path.name for path in HERE.glob("program_*.py")))
def test_an_old_program_runs(program, tmp_path):
    command = [sys.executable, HERE / program, tmp_path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr
