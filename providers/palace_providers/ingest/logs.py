"""Takes in chat logs and exports, and knows how far each has been read."""

import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from palace_core import IngestReport, InvalidInputError, Remark
from palace_core.archives import is_archive
from palace_core.plugin import Chat, ChatSource, Source, TextSource, Visit, unpacked
from palace_core.store.interface import DISPOSABLE_MARKS
from palace_core.write import spool
from palace_providers.ingest.formats import asking, source_name, source_of, stamp_of, unknown_format
from palace_providers.ingest.turns import ChatWriter, Destination, Tally

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz")
_CHECKED_BYTES = 4096


@dataclass
class _Bookmark:
    """Losing one costs only time. It holds none of the words."""

    stamp: str | None = None
    turns: int | None = None
    """How many the file had at `stamp`. None for an archive that held no chats."""
    offset: int = 0
    checksum: int = 0
    turns_before: int = 0
    repeats: dict[str, int] = field(default_factory=dict)
    """How often each turn's words had been said by `offset`, which is part of its identity."""


class LogSync:
    """Stores the new turns of chat logs and exports."""

    def __init__(self, to: Destination, report: IngestReport, stack: ExitStack) -> None:
        self._to, self._report, self._stack = to, report, stack
        self._backend, self._store = to.view.backend, to.view.store
        self._named: dict[Path, Path | None] = {}

    def check(self, named: Path) -> None:
        """Unpack a path that was named, if it is an archive, so that a bad one changes nothing."""
        is_tar = named.name.lower().endswith(_TAR_SUFFIXES)
        with suppress(OSError):  # it is skipped when its turn comes, with the reason
            if named.is_file() and (self._is_zip(named) or (is_tar and is_archive(named))):
                is_read = self._is_current(named, self._load(named))
                self._named[named] = None if is_read else self._unpack(named, self._stack)

    def is_packed(self, path: Path) -> bool:
        """In a folder, Office documents and the like are not opened to see."""
        return path in self._named or (path.suffix.lower() == ".zip" and self._is_zip(path))

    def _is_zip(self, path: Path) -> bool:
        """Unless a source reads it as one document."""
        if not _is_zip(path):
            return False
        source = source_of(self._backend, path)
        return isinstance(source, TextSource) or not isinstance(source, Source)

    def is_unchanged(self, path: Path) -> bool:
        """If so, it has been counted."""
        bookmark = self._load(path)
        if bookmark.turns is None or not self._is_current(path, bookmark):
            return False
        self._report.unchanged += bookmark.turns
        return True

    def take_in(self, path: Path, source: ChatSource) -> None:
        bookmark, stamp = self._load(path), stamp_of(path)
        if bookmark.offset and bookmark.checksum != _checksum(path, bookmark.offset):
            bookmark = _Bookmark()  # it was replaced
        tally = self._read(path, source, source_name(path), bookmark)
        if not tally.refused:
            turns = tally.added + tally.unchanged
            checksum = _checksum(path, bookmark.offset)
            self._save(path, replace(bookmark, stamp=stamp, turns=turns, checksum=checksum))

    def take_in_archive(self, path: Path) -> None:
        if self._is_current(path, self._load(path)):
            raise self._no_chats()
        stamp = stamp_of(path)
        with ExitStack() as stack:
            folder = self._named.get(path) or self._unpack(path, stack)
            tally = self._read_folder(folder, source_name(path))
        if tally is None:
            self._save(path, _Bookmark(stamp))
            raise self._no_chats()
        if not tally.refused:
            self._save(path, _Bookmark(stamp, tally.added + tally.unchanged))

    def _unpack(self, archive: Path, stack: ExitStack) -> Path:
        return stack.enter_context(unpacked(archive, home=self._backend.home))

    def _no_chats(self) -> InvalidInputError:
        return InvalidInputError(
            f"This archive holds no chats. {unknown_format(self._backend)} "
            "For an export of Palace or another memory system, use import. "
            "For other files, unpack it and give the folder."
        )

    def _read_folder(self, folder: Path, archive: str) -> Tally | None:
        total, others, found = Tally(), 0, False
        for path in sorted(each for each in folder.rglob("*") if each.is_file()):
            name = f"{archive}!{source_name(path.relative_to(folder))}"
            try:
                source = source_of(self._backend, path)
                if not isinstance(source, ChatSource):
                    others += 1
                    continue
                found = True
                tally = self._read(path, source, name, _Bookmark())
            except InvalidInputError as error:
                self._report.notices.append(Remark(name, str(error)))
                tally = Tally(refused=1)
            total.added += tally.added
            total.unchanged += tally.unchanged
            total.refused += tally.refused
        if found and others:
            _leave_out(self._report, {"other file in an archive": others})
        return total if found else None

    def _read(self, path: Path, source: ChatSource, name: str, bookmark: _Bookmark) -> Tally:
        """Moves the bookmark on. What was stored before a fault stays, and is counted."""
        visit, tally = Visit(bookmark.offset), Tally(unchanged=bookmark.turns_before)
        repeats = Counter(bookmark.repeats)
        spool.drain(self._backend)  # what a hook has captured comes first
        try:
            for chat in _chats(source, path, visit):
                if chat.caller.is_scheduled and not self._backend.settings.capture_scheduled:
                    visit.left_out["scheduled run"] += len(chat.messages)
                elif source.resumes:
                    ChatWriter(self._to, chat, name, repeats, tally).write()
                elif chat.messages:
                    self._write_if_changed(chat, name, tally)
                if chat.resume_at is not None:
                    bookmark.offset, bookmark.repeats = chat.resume_at, dict(repeats)
                    bookmark.turns_before = tally.added + tally.unchanged
        finally:
            self._tell(name, visit, tally)
        return tally

    def _write_if_changed(self, chat: Chat, name: str, tally: Tally) -> None:
        """A database, or a new export, is mostly chats that were read before."""
        first = chat.messages[0]
        mark = self._mark("chat", repr((chat.caller, first.id, first.at)))
        checksum = f"{len(chat.messages)}:{zlib.crc32(ascii(chat.messages).encode())}"
        if self._store.mark(mark) == checksum:
            tally.unchanged += len(chat.messages)
            return
        refused = tally.refused
        ChatWriter(self._to, chat, name, Counter(), tally).write()
        if tally.refused == refused:
            self._store.put_marks({mark: checksum})

    def _tell(self, name: str, visit: Visit, tally: Tally) -> None:
        self._report.added += tally.added
        self._report.unchanged += tally.unchanged
        _leave_out(self._report, visit.left_out + tally.left_out)
        notices = [
            message if count == 1 else f"In {count:,} turns: {message}"
            for message, count in tally.findings.items()
        ]
        if visit.damaged:
            _leave_out(self._report, {"damaged": visit.damaged})
            lost = "line or record was" if visit.damaged == 1 else "lines or records were"
            notices.append(f"{visit.damaged:,} damaged {lost} left out. The rest was read.")
        self._report.notices += [Remark(name, notice) for notice in notices]

    def _is_current(self, path: Path, bookmark: _Bookmark) -> bool:
        return bookmark.stamp is not None and bookmark.stamp == stamp_of(path)

    def _mark(self, kind: str, subject: str) -> str:
        settings = self._backend.settings
        where = [self._to.view.scope, self._to.scope, settings.capture_scheduled, subject]
        digest = hashlib.sha256(json.dumps(where).encode()).hexdigest()[:32]
        return f"{DISPOSABLE_MARKS}{kind}:{digest}"

    def _load(self, path: Path) -> _Bookmark:
        with suppress(TypeError):  # another release wrote it
            saved = self._store.mark(self._mark("log", source_name(path)))
            return _Bookmark(**json.loads(saved or "{}"))
        return _Bookmark()

    def _save(self, path: Path, bookmark: _Bookmark) -> None:
        self._store.put_marks({self._mark("log", source_name(path)): json.dumps(asdict(bookmark))})


def _chats(source: ChatSource, path: Path, visit: Visit) -> Iterator[Chat]:
    """Only the plugin's own faults are laid at its door: those of the store pass by."""
    with asking(source):
        chats = iter(source.chats(path, visit))
    while True:
        with asking(source):
            chat = next(chats, None)
        if chat is None:
            return
        yield chat


def _leave_out(report: IngestReport, counts: Mapping[str, int]) -> None:
    report.left_out = dict((Counter(report.left_out) + Counter(counts)).most_common())


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK" and is_archive(path)


def _checksum(path: Path, offset: int) -> int:
    """Of the first and the last bytes before `offset`."""
    with path.open("rb") as file:
        size = min(offset, _CHECKED_BYTES)
        first = file.read(size)
        file.seek(offset - size)
        return zlib.crc32(first + file.read(size))
