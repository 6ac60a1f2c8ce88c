"""The files themselves: written from a live store, and read however they arrive."""

import gzip
import io
import json
import os
import shutil
import stat
import tarfile
import tracemalloc
import zipfile

import pytest
from markdown_it import MarkdownIt

from palace_core import InvalidInputError, NotFoundError, StoreError, limits
from palace_providers.transfer import exporting, staging


@pytest.fixture
def filled(theirs):
    theirs.remember("Café 缓存", key="k")
    theirs.remember("A puffin", key="k")
    theirs.forget(theirs.remember("A walrus").memory.id)
    return theirs


def edit(file, change):
    file.write_bytes(b"".join(change(file.read_bytes().splitlines(keepends=True))))


def test_writes_during_an_export_leave_it_consistent(
    filled, ours, open_palace, exported, contents, monkeypatch
):
    doomed = filled.remember("The quokka is in the safe.").memory
    other, store = open_palace(filled.home), filled.view.backend.store
    read = store.memories
    acts = [
        lambda: other.remember("A heron", key="k", keep_revisions=1),
        lambda: other.erase(doomed.id),
        lambda: other.forget(other.latest("note", "k").id),
    ]

    def read_and_be_overtaken(query):
        found = read(query)
        if acts:
            acts.pop(0)()
        return found

    monkeypatch.setattr(store, "memories", read_and_be_overtaken)
    file = exported(filled)
    assert acts == []
    assert b"quokka" not in gzip.decompress(file.read_bytes())
    assert ours.import_from(file, restore=True, wait=False).skipped == {}
    assert contents(ours) == contents(filled)


def test_a_backup_holds_what_was_committed(filled, open_palace, tmp_path, contents):
    (filled.home / "config.toml").write_text("wake_up_budget = 321\n", encoding="utf-8")
    before, writer = contents(filled), open_palace(filled.home)
    with writer.transaction():
        writer.remember("Not committed")
        folder = filled.back_up(tmp_path / "backup")
    copy = open_palace(folder)
    assert (contents(copy), copy.settings.wake_up_budget) == (before, 321)
    assert copy.recall("puffin")[0].memory.text == "A puffin"
    with pytest.raises(InvalidInputError, match="not an empty folder"):
        filled.back_up(folder)


@pytest.mark.slow
def test_ten_times_the_store_needs_no_more_memory(new, exported):
    def peaks(size):
        source, target = new(), new()
        source.remember_many({"text": f"Note {n} " + "word " * 10} for n in range(size))
        tracemalloc.start()
        try:
            file = exported(source)
            out = tracemalloc.get_traced_memory()[1]
            tracemalloc.reset_peak()
            assert target.import_from(file, wait=False).added == {"memories": size}
            return out, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peaks(1)  # modules load
    for small, large in zip(peaks(500), peaks(5000), strict=True):
        assert large < 1.5 * small


def test_markdown_shows_what_is_current_and_only_as_text(filled, tmp_path):
    tricky = "```\n# Not a heading\n<script>x</script>\n````"
    filled.remember(tricky, scope="a`b/<i>", tags="`<b>", source="x\n\n# y", data={"a": "<u>`"})
    filled.graph.link("Ada", "knows", "Bob")
    report = filled.export(tmp_path / "palace.md")
    page = report.path.read_text(encoding="utf-8")
    fences = [token.content for token in MarkdownIt().parse(page) if token.type == "fence"]
    assert fences == [f"{text}\n" for text in ("Ada", "Bob", "Ada knows Bob", "A puffin", tricky)]
    html = MarkdownIt().render(page)
    assert (report.memories, html.count("<h1>")) == (5, 1)
    assert [tag for tag in ("<script>", "<i>", "<b>", "<u>") if tag in html] == []


@pytest.mark.parametrize("name", ["out.tar.gz", "out.md"])
def test_an_export_replaces_only_an_export_and_only_whole(filled, tmp_path, monkeypatch, name):
    (folder := tmp_path / "out").mkdir()
    (file := folder / name).write_text("My own notes", encoding="utf-8")
    with pytest.raises(InvalidInputError, match="not an earlier export"):
        filled.export(file)
    file.unlink()
    filled.export(file)
    whole = filled.export(file).path.read_bytes()
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(exporting.os, "fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        filled.export(file)
    assert ([*folder.iterdir()], file.read_bytes()) == ([file], whole)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_an_export_saved_again_on_windows_is_the_same(filled, ours, unpacked, contents, encoding):
    folder = unpacked(filled)
    for file in folder.iterdir():
        text = file.read_text(encoding="utf-8").replace("\n", "\r\n\r\n").rstrip()
        text = text.replace('"revision":1,', '"revision":1.0,')
        file.write_bytes(text.encode(encoding))
    zipped = shutil.make_archive(folder.parent, "zip", folder.parent)
    assert ours.import_from(zipped, restore=True, wait=False).skipped == {}
    assert contents(ours) == contents(filled)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": 5},
        {"id": "../x"},
        {"scope": "../up"},
        {"at": "0001-01-01T00:00+09:00"},
        {"standing": "divine"},
        {"data": {"x": float("nan")}},
        {"position": 10**30},
    ],
)
def test_a_damaged_line_is_reported_and_the_rest_is_read(filled, ours, unpacked, fields):
    folder = unpacked(filled)
    junk = [b"{half\n", b"[]\n", b'{"text": "\xff"}\n', b"[" * 100_000 + b"\n"]
    edit(
        folder / "memories.jsonl",
        lambda lines: [
            f"{json.dumps(json.loads(lines[0]) | fields)}\n".encode(),
            *junk,
            *lines[1:],
        ],
    )
    report = ours.import_from(folder, wait=False)
    assert report.skipped == {"lines": {"They are damaged, in memories.jsonl.": 5}}
    assert report.notices[1] == "memories.jsonl, line 2: It is not JSON."
    assert (report.added, [each.text for each in ours.list()]) == ({"memories": 2}, ["A puffin"])


@pytest.mark.parametrize("lost", range(5))
def test_a_lost_event_changes_no_memory(filled, ours, unpacked, exported, contents, lost):
    folder = unpacked(filled)
    edit(folder / "events.jsonl", lambda lines: lines[:lost] + lines[lost + 1 :])
    report = ours.import_from(folder, restore=True, wait=False)
    assert report.skipped == {"lines": {"They are missing from events.jsonl.": 1}}
    wanted = {memory for memory, _ in contents(filled)}
    assert {memory for memory, _ in contents(ours)} == wanted
    ours.import_from(exported(filled), restore=True, wait=False)
    assert {memory for memory, _ in contents(ours)} == wanted


@pytest.fixture
def refused(ours):
    def refused(path, message):
        with pytest.raises(InvalidInputError, match=message):
            ours.import_from(path, restore=True)
        assert ours.log() == []

    return refused


def test_a_truncated_or_altered_archive_is_refused(filled, exported, refused):
    whole = (file := exported(filled)).read_bytes()
    plain, middle = gzip.decompress(whole), len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (whole[:5], whole[:middle], whole[:-9], whole[:-1], flipped, plain[:1024]):
        file.write_bytes(content)
        refused(file, "cut short, damaged")


@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [
        ("../outside", tarfile.REGTYPE, ""),
        ("a\\..\\..\\outside", tarfile.REGTYPE, ""),
        ("{tmp}/outside", tarfile.REGTYPE, ""),
        ("C:outside", tarfile.REGTYPE, ""),
        ("palace-export/link", tarfile.SYMTYPE, "../../outside"),
        ("palace-export/link", tarfile.SYMTYPE, "{tmp}"),
        ("palace-export/link", tarfile.LNKTYPE, "../outside"),
    ],
)
def test_what_leaves_its_folder_is_refused(filled, unpacked, refused, tmp_path, name, kind, target):
    member = tarfile.TarInfo(name.format(tmp=tmp_path))
    member.type, member.linkname = kind, target.format(tmp=tmp_path)
    with tarfile.open(tmp_path / "bad.tar.gz", "w:gz") as archive:
        archive.add(unpacked(filled), "palace-export")
        archive.addfile(member, io.BytesIO())
    refused(tmp_path / "bad.tar.gz", "leaves its folder")
    assert not (tmp_path / "outside").exists()


def test_a_zip_is_held_to_the_same_rules(refused, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for member in ("../outside", link):
        with zipfile.ZipFile(file := tmp_path / "bad.zip", "w") as archive:
            archive.writestr(member, "../outside")
        refused(file, "leaves its folder")
    file.write_bytes(file.read_bytes()[:-10])
    refused(file, "cut short")


@pytest.mark.parametrize("limit", ["ARCHIVE_BYTES", "ARCHIVE_ENTRIES"])
def test_an_archive_past_the_limit_is_refused(filled, exported, refused, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    refused(exported(filled), "unpacks past the limit of")


def test_a_newer_incomplete_or_unknown_format_is_refused(filled, ours, unpacked, refused, tmp_path):
    folder = unpacked(filled)
    (folder / "marks.jsonl").unlink()
    refused(folder, r"Cannot read the export's marks\.jsonl")
    manifest = folder / "palace-export.json"
    manifest.write_text('{"format": "palace-export", "version": 99}', encoding="utf-8")
    refused(folder, "format 99, which is newer")
    manifest.write_text("{", encoding="utf-8")
    refused(folder, "damaged")
    refused(filled.export(tmp_path / "page.md").path, "The known ones: palace")
    with pytest.raises(NotFoundError):
        ours.import_from(tmp_path / "nothing")


@pytest.mark.parametrize("name", ["palace.tar.gz", "palace.md"])
def test_an_export_needs_no_room_in_the_temporary_folder(filled, tmp_path, monkeypatch, name):
    whole = filled.export(tmp_path / name)
    connect = staging.sqlite3.connect

    def cramped(path, **options):
        connection = connect(path, **options)
        if path == "":
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(staging.sqlite3, "connect", cramped)
    monkeypatch.setattr(exporting.tempfile, "tempdir", str(tmp_path / "absent"))
    assert filled.export(tmp_path / name) == whole
