"""Makes the memories of one file match what it holds now."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from palace_core import IngestReport, InvalidInputError, Memory, PalaceError, Receipt, Remark
from palace_core.plugin import BECAME, Draft, Query, Reading, Source, View, checks
from palace_core.store.interface import DISPOSABLE_MARKS
from palace_core.write import commit, duplicates, fingerprints, forgetting
from palace_core.write.guards import noting_redactions
from palace_providers.ingest.edits import successors
from palace_providers.ingest.formats import source_name, stamp_of
from palace_providers.ingest.pieces import read_redacted
from palace_providers.ingest.verdicts import FILE_ID, Verdicts, is_ours, was_forgotten_by_ingest

_READERS = 2
"""Raised when files come to be read differently, so that unchanged ones are read again."""


class FileSync:
    """Keeps one scope's passages in sync with their files."""

    def __init__(self, view: View, scope: str, tags: tuple[str, ...], report: IngestReport) -> None:
        self._view = replace(view, scope=scope, actor="import")
        self.scope = scope
        self._store = view.store
        self._tags = tags
        self._report = report
        self._verdicts = Verdicts(self._view)

    def sources_under(self, prefix: str) -> set[str]:
        return set(self._store.tally(self._held(source_prefix=prefix), "source"))

    def sources_elsewhere(self, prefix: str) -> set[str]:
        """Those that only other scopes hold."""
        anywhere = replace(self._held(source_prefix=prefix), scope=None)
        return set(self._store.tally(anywhere, "source")) - self.sources_under(prefix)

    def holds(self, source: str) -> bool:
        return self._store.first(self._held(source=source)) is not None

    def is_unchanged(self, path: Path) -> bool:
        """If so, it has been counted."""
        source, stamp = source_name(path), stamp_of(path, self._tags, _READERS)
        if stamp is None or self._store.mark(self._stamp_mark(source)) != stamp:
            return False
        self._report.unchanged += self._store.count(self._held(source=source))
        return True

    def take_in(self, path: Path, reader: Source) -> None:
        """Raises `InvalidInputError` or `OSError`, having changed nothing, if it cannot be read."""
        source, status, stamp = source_name(path), path.stat(), stamp_of(path, self._tags, _READERS)
        reading, redactions = read_redacted(self._view, reader, path)
        items = list(self._prepare(reading, source, _modified(status.st_mtime)))
        items = [noting_redactions(i, redactions) if isinstance(i, Draft) else i for i in items]
        if items and isinstance(items[0], Receipt) and not any(isinstance(i, Draft) for i in items):
            raise InvalidInputError(items[0].findings[0].message)
        with self._transaction():
            before = self._last_seen(source)
            drafts = [item for item in items if isinstance(item, Draft)]
            erased = fingerprints.erased_headings(self._view, source, drafts)
            receipts = [self._commit(item, erased) for item in items]
            edits = successors(before, [r.memory for r in receipts if r.memory])
            self._store.put_marks({BECAME + old: new for old, new in edits})
            self._forget_except(source, {r.memory.id for r in receipts if r.memory})
            is_whole = all(receipt.memory for receipt in receipts)
            self._store.put_marks({self._stamp_mark(source): stamp if is_whole else None})
        self._report.notices += [Remark(source, warning) for warning in reading.warnings]
        for item, receipt in zip(items, receipts, strict=True):
            self._remark_on(source, item, receipt)

    def forget(self, source: str) -> None:
        with self._transaction():
            self._forget_except(source, set())
            self._store.put_marks({self._stamp_mark(source): None})

    def mark_name(self, prefix: str, source: str) -> str:
        """A mark about a file, which does not spell its path."""
        digest = hashlib.sha256(f"{self._view.scope}\0{source}".encode()).hexdigest()[:32]
        return f"{prefix}{digest}"

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """What is rolled back is not counted."""
        before = replace(self._report)
        try:
            with self._view.transaction():
                yield
        except BaseException:
            vars(self._report).update(vars(before))
            raise

    def _stamp_mark(self, source: str) -> str:
        return self.mark_name(f"{DISPOSABLE_MARKS}file:", source)

    def _held(self, **where: str) -> Query:
        """The pieces that ingest stored, and nothing else that names a file as its source.

        Not turns: hosts delete their old logs, and what was said is still so.
        """
        states = ("active", "archived", "superseded", "quarantined")
        return self._view.query(
            scope=self._view.scope,
            states=states,
            without_kinds=["turn"],
            external_id_prefix=FILE_ID,
            **where,
        )

    def _prepare(
        self, reading: Reading, source: str, modified: datetime
    ) -> Iterator[Draft | Receipt]:
        seen: Counter[str] = Counter()
        for item in reading.items:
            tags = [*checks.names("tag", item.get("tags")), *self._tags]
            draft = commit.prepare_item(self._view, {**item, "source": source, "tags": tags})
            if isinstance(draft, Draft):
                if draft.source != source:  # redacted, so its edits could never be followed
                    raise InvalidInputError("Its path looks as if it holds a secret. Rename it.")
                # Of the redacted text, so that no hash of a secret is kept. Lines may move freely.
                content = [source, draft.headings, draft.text, draft.tags, str(draft.at)]
                digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
                seen[digest] += 1
                external_id = f"{FILE_ID}{digest}:{seen[digest]}"
                draft = replace(draft, external_id=external_id, at=draft.at or modified)
            yield draft

    def _commit(self, item: Draft | Receipt, erased_headings: set[str]) -> Receipt:
        if isinstance(item, Receipt):
            return item
        item = fingerprints.without_headings(self._view, item, erased_headings)
        duplicate = duplicates.find(self._view, item)
        if duplicate is None or was_forgotten_by_ingest(self._view, duplicate):
            item = self._verdicts.without_forgotten(item)
        receipt = commit.commit_item(self._view, item)
        memory = receipt.memory
        if memory is None:
            return receipt
        if receipt.outcome != "duplicate":
            self._report.added += 1
            self._verdicts.correct_again(memory)
            return receipt
        if was_forgotten_by_ingest(self._view, memory):
            for wording in self._verdicts.wordings(memory):
                if was_forgotten_by_ingest(self._view, wording):
                    forgetting.bring_back(self._view, wording)
            self._store.put_marks({BECAME + memory.id: None})
            self._report.restored += 1
            self._verdicts.correct_again(self._view.require(memory.id))
        elif memory.state != "forgotten":
            self._report.unchanged += 1
        if memory.lines != item.lines:
            self._view.change("moved", memory, lines=item.lines)
        return receipt

    def _last_seen(self, source: str) -> list[Memory]:
        """The file's pieces as they were when it was last read."""
        pieces = self._store.memories(self._view.query(scope=self._view.scope, source=source))
        edited = self._store.marks([BECAME + piece.id for piece in pieces])
        return [
            piece
            for piece in pieces
            if is_ours(piece) and BECAME + piece.id not in edited
            if piece.state != "forgotten" or piece.id in self._verdicts.forgotten
        ]

    def _forget_except(self, source: str, keep: set[str]) -> None:
        for memory in self._store.memories(self._held(source=source)):
            if memory.id not in keep and is_ours(memory):
                for wording in self._verdicts.wordings(memory):
                    forgetting.hide(self._view, wording)
                self._report.forgotten += 1

    def _remark_on(self, source: str, item: Draft | Receipt, receipt: Receipt) -> None:
        if receipt.outcome == "duplicate":
            return
        lines = item.lines if isinstance(item, Draft) else None
        where = f"Lines {lines[0]}-{lines[1]}: " if lines else ""
        messages = dict.fromkeys(finding.message for finding in receipt.findings)
        self._report.notices += [Remark(source, where + message) for message in messages]


def _modified(timestamp: float) -> datetime:
    try:
        return checks.moment("Its time", datetime.fromtimestamp(timestamp, UTC), UTC)
    except (OSError, OverflowError, ValueError, PalaceError):
        return datetime.now(UTC)
