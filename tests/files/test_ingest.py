"""Ingest makes the store match files and folders."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from palace_core import InvalidInputError, StoreError, hookimpl, limits
from palace_core.plugin import Reading, Source
from palace_providers.stores.sqlite.store import SqliteStore

LONG_AGO = datetime(2020, 2, 3, tzinfo=UTC)
GUIDE = "# Garden\n\n## Roses\n\nPrune in March.\n\n## Lawn\n\nMow weekly.\n"


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


@pytest.fixture
def write(notes):
    """Writes files with an old time, so that ingest may take their stamps on trust."""

    def write(name, content):
        path = notes / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (LONG_AGO.timestamp(),) * 2)
        return path

    return write


def counts(report):
    return {n: v for n in ("added", "unchanged", "forgotten", "restored") if (v := vars(report)[n])}


def skipped(report):
    return {Path(each.path).name: each.reason for each in report.skipped}


def found(palace, query):
    return palace.recall(query)[0].memory


def test_file_lines_headings_and_date_are_kept(palace, notes, write):
    guide = write("guide.md", "---\ndate: 2024-03-01\ntags: [home]\n---\n" + GUIDE)
    write("2023-05-06 standup.txt", "The boiler leaks.")
    write("tool.py", "def frobnicate():\n    return 1\n")
    palace.ingest(notes, scope="house", tags=["mine"])

    lawn = found(palace, "mow")
    assert (lawn.source, lawn.lines, lawn.headings) == (str(guide), (11, 13), ("Garden", "Lawn"))
    assert (lawn.scope, set(lawn.tags), lawn.standing) == ("house", {"home", "mine"}, "advisory")
    assert lawn.at == datetime(2024, 3, 1, tzinfo=UTC)
    assert found(palace, "boiler").at == datetime(2023, 5, 6, tzinfo=UTC)
    code = found(palace, "frobnicate")
    assert (code.kind, code.at) == ("code", LONG_AGO)


def test_lines_follow_edits_while_ids_stay(palace, notes, write):
    write("guide.md", GUIDE)
    palace.ingest(notes)
    before = found(palace, "mow")
    write("guide.md", GUIDE.replace("March.", "March.\nFeed in May."))
    assert counts(palace.ingest(notes)) == {"added": 1, "unchanged": 1, "forgotten": 1}
    after = found(palace, "mow")
    assert (after.id, before.lines, after.lines) == (before.id, (7, 9), (8, 10))


def test_an_edit_that_keeps_size_and_time_is_seen(palace, notes, write):
    write("a.md", "Meet in Lisbon.")
    palace.ingest(notes)
    write("a.md", "Meet in Bergen.")
    assert counts(palace.ingest(notes)) == {"added": 1, "forgotten": 1}


def test_a_removed_file_returns_but_not_what_a_person_forgot(palace, notes, write):
    guide = write("guide.md", GUIDE)
    palace.ingest(notes)
    lawn = found(palace, "mow")
    palace.forget(found(palace, "prune").id)
    assert counts(palace.ingest(notes)) == {"unchanged": 1}
    write("guide.md", GUIDE)
    assert counts(palace.ingest(notes)) == {"unchanged": 1}

    guide.unlink()
    assert counts(palace.ingest(notes, allow_empty=True)) == {"forgotten": 1}
    write("guide.md", GUIDE)
    assert counts(palace.ingest(notes)) == {"restored": 1}
    assert [memory.id for memory in palace.list()] == [lawn.id]


def test_what_a_person_forgot_stays_so_under_other_tags_and_names(palace, notes, write):
    guide = write("guide.md", GUIDE)
    palace.ingest(notes, tags=["x"])
    palace.ingest(notes)
    roses = palace.forget(found(palace, "prune").id)
    for tags in (["x"], ["y"], []):
        palace.ingest(notes, tags=tags)
        assert palace.recall("prune") == []
    guide.rename(notes / "renamed.md")
    assert roses.id in palace.ingest(notes).notices[0].reason
    assert (palace.recall("prune"), palace.count()) == ([], 1)
    palace.restore(roses.id)
    palace.ingest(notes)
    assert palace.tally("source") == {str(notes / "renamed.md"): 2}


@pytest.mark.parametrize("name", ["old", "old/a.md"])
def test_a_path_that_is_gone_can_be_forgotten(palace, notes, write, name):
    write("old/a.md", "The boiler leaks.")
    palace.ingest(notes / name)
    new = (notes / "old").rename(notes / "new")
    with pytest.raises(InvalidInputError, match="--allow-empty"):
        palace.ingest(notes / name, new)
    with pytest.raises(InvalidInputError, match="Cannot find"):
        palace.ingest(notes / "ol", allow_empty=True)
    palace.ingest(notes / name, new, allow_empty=True)
    assert palace.tally("source") == {str(new / "a.md"): 1}


def test_a_file_that_turns_binary_keeps_its_pieces_and_says_so(palace, notes, write):
    write("a.md", "The boiler leaks.")
    palace.ingest(notes)
    write("a.md", b"\x89PNG\r\n\x1a\n\0\0")
    assert "earlier is kept" in skipped(palace.ingest(notes))["a.md"]
    assert palace.count() == 1


@pytest.mark.parametrize(("matter", "above"), [("", ()), ("---\ntitle: Home\n---\n", ("Home",))])
def test_only_a_front_matter_title_stands_above_every_heading(palace, write, matter, above):
    palace.ingest(write("a.md", matter + "# Roses\n\nPrune them.\n\n# Lawn\n\nMow weekly.\n"))
    assert found(palace, "mow").headings == (*above, "Lawn")


def test_only_its_own_memories_are_forgotten(palace, notes, write):
    gone = write("work/a.md", "The boiler leaks.")
    write("workshop/a.md", "The lathe hums.")
    palace.ingest(notes)
    palace.ingest(notes, scope="copy")
    palace.remember("My comment on it", source=str(gone))
    gone.unlink()
    assert counts(palace.ingest(notes / "work", allow_empty=True)) == {"forgotten": 1}
    assert palace.tally("scope") == {"": 2, "copy": 2}


@pytest.mark.parametrize("actor", ["person", "agent", "import"])
def test_ingest_retires_and_counts_only_what_it_stored(palace, notes, write, actor):
    path, writer = write("a.md", "The boiler leaks."), palace.acting_as(actor)
    writer.remember("My comment on it", source=str(path))
    writer.remember("My summary of it", source=str(path), kind="document", external_id="file:a.md")
    assert counts(palace.ingest(notes)) == {"added": 1}
    assert counts(palace.ingest(write("a.md", "The boiler hums."))) == {"added": 1, "forgotten": 1}
    path.unlink()
    assert counts(palace.ingest(notes, allow_empty=True)) == {"forgotten": 1}
    assert {memory.text for memory in palace.list()} == {"My comment on it", "My summary of it"}


def test_a_memory_that_only_names_a_file_is_not_taken_for_a_piece_of_it(palace, notes, write):
    palace.remember("My comment on it", source=str(notes / "a.md"))
    assert counts(palace.ingest(notes)) == {}  # and not refused as an unmounted drive
    palace.ingest(write("a.md", "The boiler leaks."))
    assert counts(palace.ingest(notes)) == {"unchanged": 1}


def test_gitignore_is_respected_unless_a_file_was_named(palace, notes, write):
    write("a.log", "The boiler leaks.")
    palace.ingest(notes)
    write(".gitignore", "*.log\n")
    palace.ingest(write("b.log", "The lathe hums."))
    assert ".gitignore" in skipped(palace.ingest(notes))["a.log"]
    assert [memory.text for memory in palace.list()] == ["The lathe hums."]


def test_bad_files_are_named_and_the_rest_are_read(palace, notes, write, monkeypatch):
    locked = write("locked.md", "The boiler leaks.")
    palace.ingest(notes)
    write("locked.md", "The boiler is mended.")
    write("picture.md", b"\x89PNG\r\n\x1a\n\0\0")
    os.truncate(write("huge.txt", ""), limits.FILE_BYTES + 1)
    write("empty.md", "")
    write("sound.md", "The lathe hums.")
    open_file = Path.open

    def refuse(path, *arguments, **options):  # a mode of 000 does not stop root
        if path == locked:
            raise PermissionError(13, "Permission denied")
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", refuse)
    report = palace.ingest(notes)
    assert skipped(report).keys() == {"locked.md", "picture.md", "huge.txt"}
    for name, cause in {"locked.md": "denied", "picture.md": "png", "huge.txt": "64 MiB"}.items():
        assert cause in skipped(report)[name]
    assert (report.files, counts(report)) == (2, {"added": 1})
    assert found(palace, "boiler").text == "The boiler leaks."
    assert [name for name, why in skipped(report).items() if "is kept" in why] == ["locked.md"]


def test_odd_file_names(palace, notes, write):
    names = ["a b.md", "-rf.md", "100%_[x].md", "it's.md", "会議🙂.md", "x" * 200, "2024-13-45.md"]
    if sys.platform == "linux":
        names += ["a\nb.md", "a\\b*.md", os.fsdecode(b"caf\xe9.md"), os.fsdecode(b"caf\xe8.md")]
    paths = [write(name, f"Parcel p{n}x arrived.") for n, name in enumerate(names)]
    assert counts(palace.ingest(notes)) == {"added": len(names)}
    assert counts(palace.ingest(notes)) == {"unchanged": len(names)}
    for path in paths:
        path.unlink()
    assert counts(palace.ingest(notes, allow_empty=True)) == {"forgotten": len(names)}


def test_a_path_with_a_secret_is_skipped_as_it_could_not_be_followed(palace, notes, write):
    write("ghp_" + "k3Jd9sLq0Zx7Vb2Nm5Tg8Yh1Rf4Wc6Ue0PaQ.md", "The boiler leaks.")
    for _ in range(2):
        report = palace.ingest(notes)
        assert counts(report) == {}
        assert "Rename" in report.skipped[0].reason


def test_a_failed_commit_changes_nothing_and_counts_nothing(palace, notes, write, monkeypatch):
    write("a.md", "Meet in Lisbon.")
    palace.ingest(notes)
    write("a.md", "Meet in Bergen.")
    write("b.md", "The lathe hums.")
    append = SqliteStore.append

    def fail_with(error):
        def fail(*_):
            raise error

        monkeypatch.setattr(SqliteStore, "append", fail)

    fail_with(StoreError("The disk is full."))
    with pytest.raises(StoreError):
        palace.ingest(notes)
    fail_with(OSError(5, "Input/output error"))
    report = palace.ingest(notes)
    assert (report.files, counts(report), list(skipped(report))) == (1, {"added": 1}, ["a.md"])
    assert found(palace, "meet").text == "Meet in Lisbon."

    monkeypatch.setattr(SqliteStore, "append", append)
    assert counts(palace.ingest(notes)) == {"added": 1, "unchanged": 1, "forgotten": 1}


def test_a_guard_that_crashes_forgets_nothing(palace, open_palace, notes, write):
    write("guide.md", GUIDE)
    palace.ingest(notes)
    write("guide.md", GUIDE + "Rake in autumn.\n")
    guard = SimpleNamespace(name="mine", check_write=hookimpl(lambda: 1 / 0))
    report = open_palace(plugins=[guard]).ingest(notes)
    assert "crashed" in skipped(report)["guide.md"]
    assert (counts(report), palace.count()) == ({}, 2)


def test_a_source_plugin_goes_first_and_its_faults_stop_no_other_file(open_palace, notes, write):
    class Cards(Source):
        name = "cards"

        def recognises(self, path, head):
            return path.suffix == ".card"

        def read(self, path):
            return Reading({"good": [{"text": "A card"}], "odd": [7]}[path.stem])

        @hookimpl
        def register_sources(self, register):
            register(self)

    for name in ("good.card", "odd.card", "unknown.card", "z.md"):
        write(name, "A file")
    palace = open_palace(plugins=[Cards()])
    assert skipped(palace.ingest(notes)).keys() == {"odd.card", "unknown.card"}
    assert {memory.text for memory in palace.list()} == {"A card", "A file"}


def test_the_stores_own_folder_is_skipped(open_palace, notes, write):
    write("a.md", "The boiler leaks.")
    write("store/config.toml", "model_wait = 1")
    palace = open_palace(notes / "store")
    assert list(skipped(palace.ingest(notes))) == ["store"]
    assert list(skipped(palace.ingest(notes / "store" / "palace.db"))) == ["palace.db"]
    assert palace.count() == 1


def test_progress_counts_each_file_once_and_vectors_are_awaited(
    open_palace, fake_model, notes, write
):
    paths = [write(name, GUIDE) for name in ("a.md", "sub/b.md")]
    palace, steps = open_palace(**fake_model), []
    palace.ingest(notes, notes / "sub", *paths, progress=lambda *step: steps.append(step))
    assert steps == [(0, 2), (1, 2), (2, 2)]
    assert not any(palace.status().backlogs.values())


@pytest.mark.parametrize("bad", ["", None, "no\0such", "no/such"])
def test_one_bad_path_changes_nothing(palace, write, bad):
    with pytest.raises(InvalidInputError):
        palace.ingest(write("a.md", "The boiler leaks."), bad)
    assert palace.count() == 0
