"""Forgetting and erasing hit their target, whole, and nothing else."""

import threading

import pytest

from palace_core import Caller, InvalidInputError, Message, hookimpl
from palace_core.model import STATES
from palace_core.upkeep import purges
from palace_core.write import fingerprints

SECRET = "Quick question. My diagnosis is quokkazine syndrome."


def say(palace, session, *texts, **caller):
    conversation = palace.conversation(Caller(host="mine", session=session, **caller))
    return [conversation.capture([Message("user", text)]) for text in texts]


def texts(palace, **filters):
    return sorted(memory.text for memory in palace.list(**filters))


def on_disk(home, word):
    return [p.name for p in home.rglob("*") if p.is_file() and word.encode() in p.read_bytes()]


@pytest.mark.parametrize("later", ["Quick question. Staging is heron.", "Quick question.", SECRET])
@pytest.mark.parametrize("session", ["a", "b"])
def test_new_words_are_heard_after_an_erasure(open_palace, clock, later, session):
    palace = open_palace(clock=clock)
    say(palace, "a", SECRET)
    palace.erase(session="a")
    clock.advance(hours=1)
    assert say(palace, session, later) == [1]
    assert texts(palace, kind="turn") == [later]


def test_an_erased_user_is_heard_again(palace):
    say(palace, "a", SECRET, user="ada")
    (turn,) = palace.list(kind="turn")
    palace.erase_scope(turn.scope)
    assert say(palace, "b", SECRET, user="ada") == [1]


def test_a_history_that_is_sent_again_brings_nothing_back(open_palace, clock):
    palace = open_palace(clock=clock)
    history = [Message("user", SECRET), Message("assistant", "Noted."), Message("user", "Thanks.")]
    conversation = palace.conversation(Caller(session="a"))
    conversation.capture(history)
    palace.erase(contains="quokkazine")
    clock.advance(days=3)
    assert conversation.capture([*history, Message("assistant", "Any time.")]) == 1
    assert conversation.end(history) == 0
    assert palace.count(contains="quokkazine", state=STATES) == 0


def test_other_files_keep_their_paragraphs(palace, tmp_path):
    (tmp_path / "a.md").write_text(SECRET, encoding="utf-8")
    palace.ingest(tmp_path / "a.md")
    palace.erase(contains="quokkazine")
    other = "Quick question. Who waters the plants?"
    (tmp_path / "b.md").write_text(other, encoding="utf-8")
    (tmp_path / "a.md").write_text(f"{SECRET} The bus is at nine.", encoding="utf-8")
    (tmp_path / "c.md").write_text(f"A renamed copy. {SECRET}", encoding="utf-8")
    palace.ingest(*tmp_path.glob("*.md"))
    assert texts(palace) == ["A renamed copy.", other, "The bus is at nine."]


def test_what_0_1_erased_stays_out_of_imports_and_histories_only(palace):
    store, salt = palace.view.backend.store, "0" * 32
    parts = ["quick question", "my diagnosis is quokkazine syndrome", SECRET.lower()[:-1]]
    store.put_marks({"salt": salt} | {fingerprints._mark(salt, "", part): "" for part in parts})
    importer = palace.acting_as("import")
    assert importer.remember(SECRET, source="a.md").outcome == "rejected"
    old = [Message("user", SECRET), Message("assistant", "Noted."), Message("user", "Hello?")]
    assert palace.conversation(Caller(session="old")).capture(old) == 2
    assert say(palace, "new", "Quick question. Staging is heron.", SECRET) == [1, 1]


def test_a_forgotten_lookalike_in_another_project_stays(palace, tmp_path):
    for name, room in (("a", 4), ("b", 5)):
        note = tmp_path / f"{name}.md"
        note.write_text(f"The vault is behind the painting in room {room}.", encoding="utf-8")
        palace.ingest(note, scope=f"projects/{name}")
    (kept,) = palace.forget(scope="projects/b")
    assert len(palace.erase(contains="room 4").ids) == 1
    assert palace.restore(kept.id).state == "active"


@pytest.mark.parametrize("actor", ["system", "agent", "import"])
def test_what_was_derived_goes_and_comes_back_with_its_sources(palace, actor):
    one, two = (palace.remember(text).memory for text in ("We hid the formula", "We chose blue"))
    plugin = palace.acting_as(actor)
    summary = plugin.remember("A summary", kind="x", derived_from=[one.id, two.id]).memory
    plugin.remember("A summary of that", kind="x", derived_from=summary.id)
    own = palace.remember("My own conclusion", derived_from=one.id).memory
    palace.forget([one.id, two.id])
    assert palace.list() == [own]
    palace.restore(one.id)
    assert palace.count(kind="x") == 0
    palace.restore(two.id)
    assert palace.count(kind="x") == 2


def test_a_deleted_file_leaves_the_digest(palace, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.md").write_text("We decided to hide the quokkazine formula.", encoding="utf-8")
    palace.ingest(notes)
    palace.acting_as("system").remember("quokkazine!", derived_from=palace.list()[0].id)
    (notes / "a.md").unlink()
    palace.ingest(notes, allow_empty=True)
    assert palace.list() == []


@pytest.mark.parametrize("method", ["forget", "erase"])
def test_a_session_goes_with_its_corrections_exactly_as_listed(palace, method):
    say(palace, "a", "I live in Leeds.", "My dog is Biscut.")
    say(palace, "b", "I work as a nurse.")
    palace.catch_up()
    palace.correct(palace.list(contains="Biscut")[0].id, "My dog is Biscuit.")
    before = palace.list(state=STATES)

    def run(**options):
        done = getattr(palace, method)(session="a", **options)
        return set(done.ids) if method == "erase" else {memory.id for memory in done}

    planned = run(dry_run=True)
    assert palace.list(state=STATES) == before
    assert run() == planned
    kinds = ["turn", "statement"]
    assert set(texts(palace, kind=kinds, history=True)) == {"I work as a nurse."}


@pytest.mark.parametrize("method", ["forget", "erase"])
@pytest.mark.parametrize(
    "filters", [{}, {"session": None}, {"session": None, "kind": "note"}, {"history": True}]
)
def test_no_filter_is_not_everything(palace, method, filters):
    palace.remember("A walrus")
    with pytest.raises(InvalidInputError):
        getattr(palace, method)(**filters)
    assert palace.count() == 1


def test_a_batch_costs_one_rewrite(palace, monkeypatch):
    receipts = palace.remember_many({"text": f"Note {n}"} for n in range(20))
    scrubs = []
    monkeypatch.setattr(palace.view.backend.store, "scrub", lambda: scrubs.append(1))
    assert len(palace.erase([receipt.memory.id for receipt in receipts]).ids) == 20
    assert scrubs == [1]


def test_a_damaged_spool_file_goes(palace, home):
    say(palace, "a", SECRET)
    (home / "spool").mkdir()
    (home / "spool" / "1.json").write_text(f'[{{"text": "{SECRET}', encoding="utf-8")
    palace.erase(session="a")
    assert on_disk(home, "quokkazine") == []


def test_a_plugin_that_hangs_holds_up_nothing_else(open_palace, home, monkeypatch):
    released = threading.Event()

    class Hanging:
        @hookimpl
        def purge(self):
            released.wait()

    monkeypatch.setattr(purges, "_TIMEOUT", 2)
    palace = open_palace(plugins=[Hanging()])
    memory = palace.remember(SECRET).memory
    palace.catch_up()
    erasure = palace.erase(memory.id)
    released.set()
    assert any("did not answer" in place for place in erasure.unreached)
    assert on_disk(home, "quokkazine") == []


def test_a_filter_spares_the_revisions_that_do_not_match(palace):
    palace.remember("old", key="k", at="2020-01-01")
    new = palace.remember("new", key="k").memory
    palace.erase(until="2021-01-01")
    assert palace.list(history=True) == [new]


def test_what_was_said_again_survives_one_restore_after_another(palace, open_palace, tmp_path):
    other = open_palace(tmp_path / "other")
    palace.erase(palace.remember(SECRET).memory.id)
    for name in ("one", "two"):
        palace.export(tmp_path / f"{name}.tar.gz")
        other.import_from(tmp_path / f"{name}.tar.gz", restore=True)
        palace.remember(SECRET)
    assert texts(other) == [SECRET]
