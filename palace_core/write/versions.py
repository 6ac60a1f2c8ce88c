"""Which hidden memories are earlier versions of a text, and so must be erased with it."""

from collections import defaultdict
from collections.abc import Iterable

from palace_core.model import Memory
from palace_core.text import likeness, normalise, sentences, words
from palace_core.view import View
from palace_core.write import fingerprints, states

BECAME = "became:"
"""This prefix and the id of an edited passage name a mark: the id of its next version."""

_MOSTLY = 0.8


class _Passage:
    """What a memory says, without its headings and its boilerplate."""

    def __init__(self, memory: Memory, boilerplate: set[str]) -> None:
        self.memory = memory
        self.whole = normalise(memory.text)
        self.sentences = sentences(fingerprints.body(memory)) - boilerplate
        self.words = words(" ".join(self.sentences))

    def is_copy_of(self, other: "_Passage", view: View) -> bool:
        mine, theirs = self.memory, other.memory
        if (mine.scope, mine.session) != (theirs.scope, theirs.session):
            return False
        if self.whole == other.whole:
            return True
        if mine.actor != "import" or mine.session or not (mine.source and theirs.source):
            return False
        if states.last_changed_by(view, mine) != "import":  # so it is still in its file
            return False
        # An edit can move the cuts in a long section, and a sentence with them.
        is_same_section = (mine.source, mine.headings) == (theirs.source, theirs.headings)
        if is_same_section and self.sentences & other.sentences:
            return True
        if likeness(self.words, other.words) < 0.5:
            return False
        # By sentences, so that one long line in common does not outweigh the rest.
        each = map(words, self.sentences)
        alike = sum(len(found & other.words) > _MOSTLY * len(found) for found in each)
        return alike > len(self.sentences) / 2


def earlier_versions(view: View, erased: list[Memory], memories: Iterable[Memory]) -> list[Memory]:
    """The hidden among `memories` that were edited into these, or have mostly their text."""
    ids = {memory.id for memory in erased}
    said = {sentence for memory in erased for sentence in sentences(memory.text)}
    wholes = {normalise(memory.text) for memory in erased}
    past: list[Memory] = []
    boilerplate: set[str] = set()
    live_sources: set[str | None] = set()
    for memory in memories:
        if memory.id in ids:
            continue
        is_repeated = memory.state == "superseded" and normalise(memory.text) in wholes
        if memory.state == "forgotten" or (is_repeated and not memory.key):
            past.append(memory)
        else:
            boilerplate |= said & sentences(memory.text)
            live_sources.add(memory.source)
    # A file that is still there was not renamed: its past is its own.
    other_files = live_sources - {None, *(memory.source for memory in erased)}

    hidden = {m.id: _Passage(m, boilerplate) for m in past if m.source not in other_files}
    became = view.store.marks_under(BECAME)
    edited_into: dict[str | None, set[str]] = defaultdict(set)
    for id in hidden:
        edited_into[became.get(BECAME + id)].add(id)
    found: list[Memory] = []
    pending = [_Passage(memory, boilerplate) for memory in erased]
    while pending:
        later = pending.pop()
        edits = edited_into[later.memory.id]
        for id in [id for id, old in hidden.items() if id in edits or old.is_copy_of(later, view)]:
            pending.append(hidden.pop(id))
            found.append(pending[-1].memory)
    return found
