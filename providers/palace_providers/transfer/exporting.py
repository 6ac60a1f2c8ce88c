"""Writes an export or a backup, whole or not at all, while others go on writing."""

import io
import json
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from palace_core import ExportReport, InvalidInputError, Memory, NotAllowedError, StoreError
from palace_core.plugin import View, replace_file, sync_file
from palace_core.upkeep.scratch import scratch_folder_in
from palace_core.write import spool
from palace_providers.transfer import markdown, marks, records, snapshot
from palace_providers.transfer.staging import Staged, StagingError, staging

_MARKDOWN = (".md", ".markdown")
_OTHER_FORMATS = (".zip", ".json", ".jsonl", ".csv", ".txt", ".db", ".xz", ".bz2")
_FIRST_MEMBER = f"{records.FORMAT}/{records.MANIFEST}"


def export(view: View, given: str | os.PathLike[str]) -> ExportReport:
    path = _begin(view, "export", given)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InvalidInputError(f"An export is not a {path.suffix} file. Name it .tar.gz or .md.")
    with _beside(path, view.backend.home) as draft:
        if path.exists() and not _is_replaceable(path):
            raise InvalidInputError(
                f"{path} exists, and is not an earlier export. Name a new file, as palace.tar.gz."
            )
        try:
            return _write(view, path, draft, in_memory=False)
        except StagingError:  # the way off a full disk must not need room on it
            return _write(view, path, draft, in_memory=True)


def _write(view: View, path: Path, draft: Path, in_memory: bool) -> ExportReport:
    draft.touch(mode=0o600)
    with staging(in_memory=in_memory) as staged, draft.open("wb") as file:
        snapshot.take(view, staged)
        if path.suffix.lower() in _MARKDOWN:
            report = ExportReport(path, "markdown", _write_page(view, staged, file), 0)
        else:
            _write_archive(staged, file, view.now(), draft.parent)
            report = ExportReport(path, "archive", staged.count("memories"), staged.count("events"))
        sync_file(file)
    return report


def back_up(view: View, given: str | os.PathLike[str]) -> Path:
    if not marks.reaches_everything(view):
        raise NotAllowedError("A backup is of the whole store. Export this view instead.")
    folder, backend = _begin(view, "back up", given), view.backend
    with _beside(folder, backend.home) as draft:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(f"{folder} exists, and is not an empty folder. Name a new one.")
        draft.mkdir(mode=0o700)
        if not backend.store.back_up(draft / "palace.db"):
            raise InvalidInputError(
                f"{backend.store.location} cannot be copied to a file. "
                "Export it, or use its database's own backup."
            )
        with (draft / "palace.db").open("rb+") as file:
            sync_file(file)
        with suppress(FileNotFoundError):
            shutil.copy(backend.home / "config.toml", draft)
        with suppress(FileNotFoundError):
            folder.rmdir()
    return folder


def _begin(view: View, action: str, given: str | os.PathLike[str]) -> Path:
    view.require_trust(action)
    view.backend.require_no_transaction(action)
    if not isinstance(given, str | os.PathLike) or "\0" in os.fspath(given):
        raise InvalidInputError(f"{given!r:.80} is not a path.")
    with suppress(StoreError):  # a read-only store can still be taken out
        spool.drain(view.backend)
    return Path(os.path.realpath(Path(given).expanduser()))


@contextmanager
def _beside(path: Path, home: Path) -> Iterator[Path]:
    """A private place to write, which becomes `path` if the block ends well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder_in(path.parent, home) as folder:
            yield (draft := folder / "unfinished")
            replace_file(draft, path)
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder is writable and the disk has room."
        ) from error


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    with suppress(zlib.error):
        return not head or zlib.decompressobj(31).decompress(head, 100).startswith(
            _FIRST_MEMBER.encode()
        )
    return head.startswith(markdown.OPENING.encode())


def _write_page(view: View, staged: Staged, file: IO[bytes]) -> int:
    shown = 0

    def counted() -> Iterator[Memory]:
        nonlocal shown
        for memory in filter(markdown.is_shown, staged.memories_by_scope()):
            shown += 1
            yield memory

    file.writelines(part.encode() for part in markdown.page(counted(), view.settings.zone))
    return shown


def _write_archive(staged: Staged, file: IO[bytes], now: datetime, folder: Path) -> None:
    manifest = {"format": records.FORMAT, "version": records.VERSION, "created_at": now.isoformat()}
    manifest |= {table: staged.count(table) for table in records.TABLES}
    with tarfile.open("palace-export.tar", "w:gz", file, compresslevel=6) as archive:

        def add(name: str, content: IO[bytes]) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode = content.seek(0, os.SEEK_END), 0o600
            member.mtime = max(int(now.timestamp()), 0)
            content.seek(0)
            archive.addfile(member, content)

        add(_FIRST_MEMBER, io.BytesIO(f"{json.dumps(manifest, indent=2)}\n".encode()))
        for table in records.TABLES:
            # tar states a size before the content.
            with tempfile.TemporaryFile(dir=folder) as content:
                content.writelines(f"{line}\n".encode() for line in staged.lines(table))
                add(f"{records.FORMAT}/{table}.jsonl", content)
