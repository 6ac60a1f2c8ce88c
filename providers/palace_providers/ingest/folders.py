"""Ingest: takes in files and folders, and follows their edits and deletions."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from palace_core import Caller, IngestReport, InvalidInputError, Remark
from palace_core.agents.callers import views_of
from palace_core.plugin import ChatSource, TextSource, View, checks
from palace_core.services.ingest import Progress
from palace_providers.ingest.files import FileSync
from palace_providers.ingest.formats import asking, source_name, source_of, unknown_format
from palace_providers.ingest.logs import LogSync
from palace_providers.ingest.turns import Destination, on_this_machine
from palace_providers.ingest.walking import Skipped, walk

_NAMED = "named:"
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson")


def ingest(
    view: View,
    paths: Iterable[object],
    scope: object,
    tags: object,
    allow_empty: bool,
    progress: Progress | None,
) -> IngestReport:
    report = IngestReport()
    into, tags = view.scope_to_write(scope), checks.names("tag", tags)
    sync = FileSync(view, into, tags, report)

    @cache
    def sync_of(owner: Caller | None) -> FileSync:
        if owner is None or scope is not None:
            return sync
        theirs = views_of(replace(view, actor="import"), on_this_machine(owner)).automatic
        return FileSync(view, theirs.scope, tags, report)

    named = list(dict.fromkeys(_located(sync, path, allow_empty) for path in paths))
    if not named:
        raise InvalidInputError("Name a file or a folder to ingest.")
    roots = [root for root in named if root.exists()]
    known = {root: sync.sources_under(_prefix(root)) for root in roots if root.is_dir()}
    known |= {root: _sources_at(sync, root) for root in named if root not in roots}
    for root, sources in known.items():
        if sources and not allow_empty and _is_empty(root):
            raise InvalidInputError(
                f"{root} is empty, as an unmounted drive would be, so nothing was forgotten. "
                "If its files are gone for good, allow that with --allow-empty (allow_empty=True)."
            )

    found = dict.fromkeys(
        each for root in roots for each in walk(root, exclude=[view.backend.home])
    )
    files = [each for each in found if isinstance(each, Path)]
    skipped = [each for each in found if isinstance(each, Skipped) and each.path not in found]
    with ExitStack() as stack:
        logs = LogSync(Destination(view, None if scope is None else into, tags), report, stack)
        for root in roots:
            logs.check(root)
        for done, path in enumerate(files):
            if progress:
                progress(done, len(files))
            try:
                own = sync_of(_owner_of(view, path))
                if own.scope != sync.scope and sync.holds(source_name(path)):
                    sync.forget(source_name(path))  # it was once shown to every project
                if not (own.is_unchanged(path) or logs.is_unchanged(path)):
                    _take_in(view, own, logs, report, path, is_named=path in roots)
                report.files += 1
            except InvalidInputError as error:
                skipped.append(Skipped(path, str(error)))
            except OSError as error:
                skipped.append(Skipped(path, f"cannot be read: {error.strerror or error}"))
    if progress:
        progress(len(files), len(files))

    view.store.put_marks({sync.mark_name(_NAMED, source_name(root)): "" for root in roots})
    unseen = [source_name(each.path) for each in skipped if each.unreadable]
    present = set(map(source_name, files))
    for root, sources in known.items():
        for path in map(Path, sorted(sources - present)):
            is_unseen = any(path.is_relative_to(folder) for folder in unseen)
            if not is_unseen and not (os.path.lexists(path) and _was_named(view, sync, path, root)):
                sync.forget(str(path))
    for root in filter(Path.is_dir, roots):
        for path in map(Path, sync.sources_elsewhere(_prefix(root))):
            is_unseen = any(path.is_relative_to(folder) for folder in unseen)
            if not (is_unseen or os.path.lexists(path)) and (owner := _owner_of(view, path)):
                sync_of(owner).forget(str(path))
    report.skipped = [_remark(sync, each) for each in skipped]
    return report


def _owner_of(view: View, path: Path) -> Caller | None:
    for source in view.backend.sources:
        with asking(source):
            if isinstance(source, ChatSource) and (owner := source.owner_of(path)):
                return owner
    return None


def _take_in(
    view: View, sync: FileSync, logs: LogSync, report: IngestReport, path: Path, *, is_named: bool
) -> None:
    if logs.is_packed(path):
        logs.take_in_archive(path)
        return
    source, name = source_of(view.backend, path), source_name(path)
    if isinstance(source, ChatSource):
        logs.take_in(path, source)
        if sync.holds(name):  # it was once read as text
            sync.forget(name)
        return
    try:
        if source is None:
            raise InvalidInputError("No plugin reads this kind of file.")
        sync.take_in(path, source)
    except InvalidInputError as error:
        if is_named and (source is None or (source.fallback and isinstance(source, TextSource))):
            raise InvalidInputError(f"{error} {unknown_format(view.backend)}") from error
        raise
    if is_named and source.fallback and path.suffix.lower() in _DATA_SUFFIXES:
        notice = f"It was read as text, not as chats. {unknown_format(view.backend)}"
        report.notices.append(Remark(name, notice))


def _remark(sync: FileSync, skipped: Skipped) -> Remark:
    reason = checks.repaired(skipped.reason)
    if _sources_at(sync, skipped.path):
        reason = f"{reason.rstrip('.')}. What was read from it earlier is kept, and may be stale."
    return Remark(source_name(skipped.path), reason)


def _sources_at(sync: FileSync, path: Path) -> set[str]:
    source = source_name(path)
    return sync.sources_under(_prefix(path)) | ({source} if sync.holds(source) else set())


def _was_named(view: View, sync: FileSync, path: Path, root: Path) -> bool:
    """What was once asked for by name stays, though a walk of the folder above would ignore it."""
    below = (each for each in (path, *path.parents) if each != root and each.is_relative_to(root))
    return bool(view.store.marks([sync.mark_name(_NAMED, str(each)) for each in below]))


def _located(sync: FileSync, given: object, allow_empty: bool) -> Path:
    """A path that exists, or else one that was ingested and may be gone."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InvalidInputError(f"{given!r:.80} is not a path. Name a file or a folder.")
    try:
        return Path(given).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError) as error:
        remedy = ""
        is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
        if is_gone and _sources_at(sync, path := Path(given).expanduser().resolve()):
            if allow_empty:
                return path
            remedy = " If it is gone or renamed, forget it with --allow-empty (allow_empty=True)."
        raise InvalidInputError(
            f"Cannot find {given}: {getattr(error, 'strerror', error)}. Check the path, and that "
            f"its drive is mounted. Nothing was changed.{remedy}"
        ) from error


def _prefix(folder: Path) -> str:
    return source_name(folder).rstrip(os.sep) + os.sep


def _is_empty(folder: Path) -> bool:
    try:
        return not any(folder.iterdir())
    except OSError:
        return False  # the walk reports it, and forgets nothing
