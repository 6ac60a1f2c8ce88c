"""Stores the turns of a logged conversation as its host would have captured them."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PureWindowsPath

from palace_core import Caller, Receipt
from palace_core.agents import capture, pausing
from palace_core.agents.callers import views_of
from palace_core.agents.repeats import unheard_mark
from palace_core.plugin import Chat, Draft, LoggedMessage, View, checks
from palace_core.write import commit, duplicates
from palace_core.write.guards import redact_together

_BATCH = 200
_LONGEST_TITLE = 300
_DIVERGED = "diverged"
"""Kept among the counts of repeats, once a fork has stopped repeating its parent."""
_MOST_PARTS = 20
"""Every run of a message's parts is looked up, which takes the square of their number."""


@dataclass
class Tally:
    """What became of the turns of one file."""

    added: int = 0
    unchanged: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    refused: int = 0
    """Turns that may be accepted another time, as when a guard has been fixed."""


@dataclass(frozen=True)
class Destination:
    """Where ingested turns go."""

    view: View
    scope: str | None
    """The one that was asked for, if any."""
    tags: tuple[str, ...]


class ChatWriter:
    """Stores the turns of one logged conversation."""

    def __init__(
        self, to: Destination, chat: Chat, source: str, repeats: Counter[str], tally: Tally
    ) -> None:
        self._chat, self._repeats, self._tally = chat, repeats, tally
        self._session = chat.caller.session
        self._details = {"source": source, "tags": to.tags, "headings": _headings(to.view, chat)}
        base, caller = replace(to.view, actor="import"), on_this_machine(chat.caller)
        self._view = views_of(base, caller).automatic
        hosts_scope = self._view.scope
        if to.scope is not None:
            anywhere = replace(caller, folder=None, project=None)
            self._view = views_of(replace(base, scope=to.scope), anywhere).automatic
        self._store = base.store
        self._was_paused = pausing.pauses(base, caller.folder)
        # A log may not say all that the host knew when it chose a scope.
        held = self._store.tally(base.query(session=self._session, kinds=["turn"]), "scope")
        self._is_known = bool(held)
        self._hosts_scopes = {hosts_scope, *held}

    def write(self) -> None:
        for exchange in capture.exchanges(self._chat.messages):
            added = self._tally.added
            self._write_turns([each for each in exchange if each.role in capture.SPOKEN])
            # Until a fork has turns of its own, its actions are its parent's too.
            if self._repeats[_DIVERGED] or self._chat.forked_from is None:
                # Only its time, or a new turn beside it, shows that an action is new.
                acted = [each for each in exchange if each.at or self._tally.added > added]
                capture.record(self._view, self._chat.caller, acted)

    def _write_turns(self, messages: list[LoggedMessage]) -> None:
        new = (turn for message in messages for turn in self._new_turns(message))
        while batch := list(islice(new, _BATCH)):
            for receipt in commit.commit_all(self._view, batch, commit.commit_item):
                self._count(receipt)

    def _count(self, receipt: Receipt) -> None:
        if receipt.outcome == "duplicate":
            self._tally.unchanged += 1
            return
        self._tally.added += receipt.memory is not None
        self._tally.refused += any(finding.kind == "invalid" for finding in receipt.findings)
        self._tally.findings.update({finding.message for finding in receipt.findings})

    def _new_turns(self, message: LoggedMessage) -> Iterator[Draft | Receipt]:
        is_copy = not self._repeats[_DIVERGED] and self._is_in_parent(message)
        self._repeats[_DIVERGED] |= not is_copy
        if self._is_known and 1 < len(message.parts) <= _MOST_PARTS:
            message = replace(message, text=self._unstored_parts(message))
        for turn in self._turns(message, self._session, self._repeats):
            if not isinstance(turn, Draft):
                yield turn
            elif is_copy or (message.id is None and self._is_stored(turn)):
                self._tally.unchanged += 1
            elif self._was_paused(turn.at) or self._was_passed_over(turn):
                self._tally.left_out["said during a pause"] += 1
            else:
                yield turn if message.id is None else _by_own_id(turn, message.id)

    def _turns(
        self, message: LoggedMessage, session: str | None, repeats: Counter[str]
    ) -> Iterator[Draft | Receipt]:
        text = unicodedata.normalize("NFC", message.text.replace("\r\n", "\n"))
        speaker = unicodedata.normalize("NFC", checks.repaired(message.speaker or ""))
        said = [replace(message, text=text, speaker=speaker)]
        return capture.turns(self._view, session, said, repeats, self._details)

    def _is_stored(self, turn: Draft) -> bool:
        captured = (duplicates.find(self._view, each) for each in self._as_captured(turn))
        return capture.is_stored(self._view, turn) or any(
            m and m.actor != "import" for m in captured
        )

    def _was_passed_over(self, turn: Draft) -> bool:
        return bool(self._store.marks([unheard_mark(each) for each in self._as_captured(turn)]))

    def _as_captured(self, turn: Draft) -> list[Draft]:
        return [replace(turn, scope=scope) for scope in self._hosts_scopes]

    def _holds(self, message: LoggedMessage, session: str | None, repeats: Counter[str]) -> bool:
        turns = list(self._turns(message, session, repeats))
        return all(isinstance(turn, Draft) and self._is_stored(turn) for turn in turns)

    def _is_in_parent(self, message: LoggedMessage) -> bool:
        if (parent := self._chat.forked_from) is None:
            return False
        return self._holds(message, parent, Counter()) or any(
            self._holds(replace(message, text=part), parent, Counter())
            for part in message.parts[-1:]
        )

    def _unstored_parts(self, message: LoggedMessage) -> str:
        """A hook, or a pass over a file that was still growing, stores a reply in pieces."""
        parts, missing, start = message.parts, [], 0
        while start < len(parts):
            for end in range(len(parts), start, -1):
                run, repeats = "\n\n".join(parts[start:end]), self._repeats.copy()
                if self._holds(replace(message, text=run), self._session, repeats):
                    self._repeats |= repeats
                    self._tally.unchanged += 1
                    start = end
                    break
            else:
                missing.append(parts[start])
                start += 1
        return "\n\n".join(missing)


def _by_own_id(turn: Draft, id: str) -> Draft:
    """Not by session where there is a time, as a branched chat repeats its parent's messages."""
    words = [id, str(turn.at or turn.session), " ".join(turn.text.split())]
    digest = hashlib.sha256(json.dumps(words).encode()).hexdigest()[:32]
    return replace(turn, external_id=f"message:{digest}")


def _headings(view: View, chat: Chat) -> list[str]:
    title = unicodedata.normalize("NFC", checks.repaired(chat.title or ""))
    if len(title) > _LONGEST_TITLE:
        [title], _ = redact_together(view, [title])
    title = " ".join(title.split())
    if len(title) > _LONGEST_TITLE:
        title = title[:_LONGEST_TITLE].rpartition(" ")[0]
    return [title] if title else []


def on_this_machine(caller: Caller) -> Caller:
    """Another system's path would be taken to lie under the current folder. Its name will do."""
    folder = checks.repaired(str(caller.folder or ""))
    if Path(folder).is_absolute():
        return replace(caller, folder=folder)
    return replace(caller, folder=None, project=caller.project or PureWindowsPath(folder).name)
