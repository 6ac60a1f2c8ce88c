"""Carries what a person did to a passage over to its next version, after an edit or a rename."""

import hashlib
import os
import re
from dataclasses import replace
from functools import cached_property

from palace_core import Finding, Memory
from palace_core.model import CORRECTION, CURRENT
from palace_core.plugin import Draft, Query, View
from palace_core.text import sentences, without
from palace_core.write import corrections, fingerprints, states
from palace_providers.ingest.merging import merge

FILE_ID = "file:"
"""Begins the external id of every memory that ingest made, and so may forget."""
_OUR_ID = re.compile(rf"{FILE_ID}[0-9a-f]{{32}}:\d+")


def is_ours(memory: Memory) -> bool:
    """A caller's own external id may begin as ingest's do."""
    return memory.actor == "import" and bool(_OUR_ID.fullmatch(memory.external_id or ""))


def was_forgotten_by_ingest(view: View, memory: Memory) -> bool:
    return memory.state == "forgotten" and states.last_changed_by(view, memory) == "import"


class Verdicts:
    """The passages of one scope that someone has forgotten or corrected."""

    def __init__(self, view: View) -> None:
        self._view = view

    @cached_property
    def _past(self) -> list[Memory]:
        query = Query(scope=self._view.scope, states=["forgotten", "superseded"], order="written")
        pieces = self._view.store.memories(replace(query, external_id_prefix=FILE_ID))
        return list(filter(is_ours, pieces))

    @cached_property
    def forgotten(self) -> dict[str, Memory]:
        """By id, those that were forgotten on purpose, themselves or in their corrected wording."""
        view, last = self._view, {m.id: self.wordings(m)[-1] for m in self._past}
        return {
            piece.id: piece
            for piece in self._past
            if last[piece.id].state == "forgotten"
            and not was_forgotten_by_ingest(view, last[piece.id])
        }

    @cached_property
    def _corrected(self) -> list[tuple[Memory, Memory]]:
        """Each with its last correction, the newest first."""
        pairs = [(piece, self.wordings(piece)[-1]) for piece in reversed(self._past)]
        return [(old, new) for old, new in pairs if new != old and old.id not in self.forgotten]

    def wordings(self, piece: Memory) -> list[Memory]:
        """It, and the corrections that have taken its place."""
        found = [piece]
        while (id := found[-1].superseded_by) and (new := self._view.find(id)):
            if CORRECTION not in new.flags or new in found:
                break
            found.append(new)
        return found

    def without_forgotten(self, piece: Draft) -> Draft:
        text = fingerprints.enforce(self._view, piece).text if self.forgotten else piece.text
        for old in self.forgotten.values():
            if old.text != text and not _is_version_of(old, piece):
                continue
            why = f"This text was forgotten as {old.id}. Restore that to allow it."
            rest = replace(piece, text=without(text, sentences(fingerprints.body(old))))
            if old.text == text or not fingerprints.body(rest).strip():
                return piece.noting(Finding("forgotten", why, "reject"))
            if rest.text != text:
                # Under an id of its own, so that the whole can come in once that is restored.
                digest = hashlib.sha256(f"{piece.external_id}{rest.text}".encode()).hexdigest()[:32]
                piece = replace(rest, external_id=f"{FILE_ID}{digest}:1")
                piece, text = piece.noting(Finding("forgotten", why)), rest.text
        return piece

    def correct_again(self, piece: Memory) -> None:
        """Unless the file has changed those very sentences, which is then the later word."""
        text, last = piece.text, None
        for old, new in self._corrected if piece.state in CURRENT else ():
            if old.id != piece.id and _is_version_of(old, piece):
                text, last = merge(old.text, new.text, text) or text, last or new
        if last and text and text != piece.text:
            # Sentences that the person has not seen get no more standing than the file gave them.
            standing = last.standing if sentences(text) <= sentences(last.text) else piece.standing
            person = replace(self._view, actor="person")
            carried = corrections.correct(person, piece.id, text, standing).memory
            if carried and last.pinned and carried.state in CURRENT:
                states.pin(person, carried)


def _is_version_of(old: Memory, piece: Memory | Draft) -> bool:
    """It is from the same file, or from one that holds most of it now that its own is gone."""
    said = sentences(fingerprints.body(old))
    shared = len(said & sentences(piece.text))
    if old.source == piece.source:
        return shared > len(said) / 2 or (shared > 0 and old.headings == piece.headings)
    is_most = old.text == piece.text or shared > len(said) * 2 / 3
    return is_most and not os.path.lexists(old.source or "")
