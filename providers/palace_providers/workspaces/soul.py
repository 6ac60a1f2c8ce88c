"""Keeps SOUL.md and its agent's soul the same. If both have changed, neither is lost."""

import hashlib
import unicodedata
from collections.abc import Collection

from palace_core import InvalidInputError, Memory, Palace
from palace_providers.workspaces import editing, lines, registry
from palace_providers.workspaces.editing import File, Writer
from palace_providers.workspaces.registry import SOUL_FILE, Agreement
from palace_providers.workspaces.report import Change, Outcome


class SoulSync:
    """Reconciles one SOUL.md with its agent's soul. Use it under the lock of the workspaces."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._palace: Palace = writer.palace
        self._record = writer.record
        self._agent = writer.record.workspace.agent
        self._file: File = editing.read(writer.record.workspace, SOUL_FILE)
        self._text = _plain(lines.theirs(self._file.text))

    def reconcile(self, *, by_person: bool = False) -> Change:
        """Only `by_person` does an edit of the file replace a soul that a person wrote."""
        soul, agreed = self._palace.latest("soul", self._agent), self._record.agreement
        if soul and self._text == _plain(soul.text):
            self._agree(self._text, soul, is_ours=agreed.is_ours and not self._is_edited)
            return self._change("unchanged")
        is_revised = soul is not None and soul.id != agreed.soul
        if self._is_edited and not (soul and is_revised and self._was_a_revision(soul)):
            return self._take_in(soul, is_revised, by_person)
        if soul and (is_revised or (by_person and not self._text)):
            return self._write_out(soul)
        return self._change("unchanged")

    def follow(self) -> Change:
        """Only from the store to the file."""
        soul = self._palace.latest("soul", self._agent)
        if soul and soul.id != self._record.agreement.soul and not self._is_edited:
            return self._write_out(soul)
        return self._change("unchanged")

    def purge(self, erased: Collection[str]) -> None:
        agreed = self._record.agreement
        if agreed.soul not in erased or not agreed.is_ours:
            return
        is_edited = self._is_edited
        if not is_edited:
            self._writer.replace(self._file, "")
        self._record.agreement = Agreement()
        registry.save(self._palace, self._record)
        if is_edited:
            raise InvalidInputError("It was edited after Palace wrote it, so it was left alone.")

    @property
    def _is_edited(self) -> bool:
        """An editor may empty a file for a moment as it saves, so that is no edit."""
        return bool(self._text) and _digest(self._text) != self._record.agreement.file

    def _was_a_revision(self, soul: Memory) -> bool:
        """Whether the file's text has been the soul since the two last matched."""
        for revision in reversed(self._palace.history(soul.id)):
            if revision.id == self._record.agreement.soul:
                break
            if revision.revision and _plain(revision.text) == self._text:
                return True
        return False

    def _take_in(self, soul: Memory | None, is_revised: bool, by_person: bool) -> Change:
        if self._writer.dry_run:
            return self._conflict(None) if is_revised else self._change("taken in")
        # Never as a person: a model may have edited the file, and erased text must stay out.
        follows_agent = soul and soul.standing == "candidate" and not is_revised
        receipt = self._palace.acting_as("agent" if follows_agent else "import").remember(
            self._text,
            kind="soul",
            key=self._agent,
            source=str(self._file.path),
            data={"reason": f"{SOUL_FILE} was edited"},
            searchable=False,
            # A soul of higher standing holds it for review by itself.
            quarantine=bool(soul and is_revised and soul.standing == "advisory"),
        )
        memory = receipt.memory
        if memory is None:
            raise InvalidInputError(receipt.findings[0].message)
        if memory.state == "forgotten":
            was_rejected = soul is not None and memory.revision is None
            return self._write_out(soul) if soul and was_rejected else self._change("unchanged")
        if memory.revision is None:
            if is_revised:
                return self._conflict(memory)
            if memory.state == "quarantined":
                return self._waiting("It looks like an attempt to instruct a model.", memory)
            if not by_person:
                return self._waiting("It would replace a soul that a person wrote.", memory)
            memory = self._palace.approve(memory.id)
        self._agree(self._text, memory, is_ours=False)
        remarks = (each.message for each in receipt.findings if each.action in ("redact", "label"))
        return self._change("taken in", " ".join(dict.fromkeys(remarks)))

    def _write_out(self, soul: Memory) -> Change:
        text = _plain(soul.text)
        change = self._writer.replace(self._file, f"{text}\n".replace("\n", self._file.newline))
        self._agree(_plain(lines.theirs(text)), soul, is_ours=True)
        return change

    def _agree(self, text: str, soul: Memory, is_ours: bool) -> None:
        agreement = Agreement(_digest(text), soul.id, is_ours)
        if agreement != self._record.agreement and not self._writer.dry_run:
            self._record.agreement = agreement
            registry.save(self._palace, self._record)

    def _conflict(self, held: Memory | None) -> Change:
        cause = f"Both the file and the soul of {self._agent} have changed, and both are kept."
        return self._waiting(cause, held) if held else self._change("conflict", cause)

    def _waiting(self, cause: str, held: Memory) -> Change:
        id = held.id[: lines.SHORT_ID]
        return self._change(
            "conflict",
            f"{cause} `palace review approve {id}` takes the file's text, and "
            f"`palace review reject {id}` keeps Palace's.",
        )

    def _change(self, outcome: Outcome, detail: str = "") -> Change:
        return Change(str(self._file.path), outcome, detail)


def _plain(text: str) -> str:
    """The same however an editor saved it."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return "\n".join(line.rstrip() for line in text.removeprefix("\ufeff").split("\n")).strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
