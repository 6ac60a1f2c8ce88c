"""Changing facts and erasure, with every system run between the steps."""

import subprocess
import sys

import pytest
import tantivy

from palace_core import Caller, Message
from palace_providers.systems import concepts, skills

MARKER = "zqxvortkulp"

# Another process: closing a database file in this one would drop its locks on it.
BYSTANDER = """
import sys
from palace_core import Palace
palace = Palace.open(embedding_model="none", background=False)
for line in sys.stdin:
    print(len(palace.recall(line.strip())), flush=True)
"""
SEARCH = """
import pathlib, sys
home = pathlib.Path(sys.argv[1])
for path in home.rglob("*"):
    if sys.argv[2] in path.name or (path.is_file() and sys.argv[2].encode() in path.read_bytes()):
        print(path.relative_to(home).parts[0])
"""


@pytest.fixture
def palace(open_palace, clock, real_model):
    clock.now = clock.now.replace(year=2026, month=9, day=1)
    return open_palace(clock=clock, **real_model)


@pytest.fixture
def a_month_passes(palace, clock):
    def a_month_passes():
        clock.advance(days=31)
        runs = palace.systems.maintain()
        assert [run for run in runs if run.outcome != "done"] == []
        assert {run.system for run in runs} >= {s.name for s in palace.systems.all() if s.every}
        assert palace.catch_up()
        assert not palace.status().failures

    return a_month_passes


def recalled(palace, query, **filters):
    return [hit.memory.text for hit in palace.recall(query, **filters)]


@pytest.mark.parametrize("kind", ["note", "fact"])
def test_the_office_moves(palace, a_month_passes, kind):
    march, june = "The office is in Lyon.", "The office moved to Ghent."
    for text, at in ((march, "2026-03-02"), (june, "2026-06-02")):
        palace.remember(text, kind=kind, at=at)
        a_month_passes()
    assert recalled(palace, "Where is the office?")[0] == june
    assert recalled(palace, "Where is the office?", as_of="2026-04-15") == [march]
    assert "2026-06-02" in palace.call("palace_recall", query="office").text
    assert "2026-03-02" in palace.call("palace_recall", query="office", as_of="2026-04-15").text


@pytest.mark.parametrize("kind", ["note", "fact"])
def test_a_repeat_is_a_duplicate_and_a_negation_is_current(palace, a_month_passes, kind):
    old = palace.remember("the cache is shared", kind=kind).memory
    assert palace.remember("The Cache is shared.", kind=kind).outcome == "duplicate"
    a_month_passes()
    new = palace.remember("The cache is not shared.", kind=kind).memory
    a_month_passes()
    assert recalled(palace, "cache") == [new.text]
    assert [memory.id for memory in palace.history(old.id)] == [old.id, new.id]
    assert old.text not in palace.wake_up().text


def holders(home):
    """The store's files and folders that hold the marker, as bytes or through their own readers."""
    search = [sys.executable, "-c", SEARCH, home, MARKER]
    found = set(subprocess.check_output(search, encoding="utf-8").split())
    for meta in home.rglob("meta.json"):
        if tantivy.Index.open(str(meta.parent)).searcher().doc_freq("terms", MARKER):
            found.add("tantivy")
    if (git := home / "mirror" / ".git").exists():
        objects = ["git", f"--git-dir={git}", "cat-file", "--batch-all-objects", "--batch"]
        if MARKER.encode() in subprocess.check_output(objects):
            found.add("git")
    return found


def test_an_erased_marker_is_in_no_file_and_does_not_come_back(
    palace, a_month_passes, home, tmp_path
):
    (notes := tmp_path / "notes").mkdir()
    content = (
        f"# Vault\n\nAlways open the vault with {MARKER}.\n\n# Garden\n\nRoses need pruning.\n"
    )
    (notes / "a.md").write_text(content, encoding="utf-8")
    palace.ingest(notes)
    (source,) = [memory for memory in palace.list() if MARKER in memory.text]
    palace.remember(f"The vault's word is {MARKER}.", kind="fact", derived_from=source.id)
    palace.remember("The roses go by the wall.", kind="decision")
    for session in ("monday", "tuesday"):
        concepts.record_evidence(palace, "vault", "The vault held.", "validation", session)
        concepts.record_concept_outcome(palace, "success", ["vault"], session=session)
    talk = palace.conversation(Caller(session="wednesday"))
    talk.end([Message("user", f"We decided to paint {MARKER} on the door. It works.")])
    (turn,) = palace.list(kind="turn")
    a_month_passes()
    skills.approve_skill(palace, "vault")
    palace.repairs.apply()
    a_month_passes()
    quoting = {memory.kind for memory in palace.list(limit=100) if MARKER in memory.text}
    assert quoting >= {"decision", "digest", "outcome", "skill"}
    assert holders(home) >= {"backups", "git", "mirror", "skills", "tantivy", "wiki"}

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, "-c", BYSTANDER], **pipes) as bystander:

        def hits_elsewhere():
            print(MARKER, file=bystander.stdin, flush=True)
            return int(bystander.stdout.readline())

        assert hits_elsewhere()
        assert [palace.erase(memory.id).unreached for memory in (source, turn)] == [(), ()]
        assert (holders(home), hits_elsewhere()) == (set(), 0)

        (notes / "a.md").unlink()
        edited = content.replace(f"{MARKER}.", f"{MARKER}.\nIt opens at nine.")
        (notes / "b.md").write_text(edited, encoding="utf-8")
        palace.ingest(notes)
        a_month_passes()
        assert (holders(home), hits_elsewhere()) == (set(), 0)
    assert "opens at nine" in recalled(palace, "opens at nine")[0]
    assert "vault" in (home / "wiki" / "index.md").read_text("utf-8")
    assert (home / "mirror" / ".git").exists()
