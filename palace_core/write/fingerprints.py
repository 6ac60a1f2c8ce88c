"""What stays of an erased text: salted hashes that keep the same material from coming in again.

Each is tied to where the text came from: its id, its time, its file or its conversation. So the
same words, said anew, are stored. They are of whole texts and sentences, and never of single words
or runs of words, from which a text could be pieced together.
"""

import hashlib
import re
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from palace_core import scopes
from palace_core.model import Memory
from palace_core.store import Store
from palace_core.text import DECORATION, normalise, sentences, without
from palace_core.view import View
from palace_core.write.draft import Draft
from palace_core.write.receipts import Finding

_SALT = "salt"
_MARKED_HEADING = re.compile(r"#{1,6} ")
_TABLE_HEADER = re.compile(r"^(?=.*\|).*+\n(?=.*\|)(?=.*-)[-|: ]++$", re.MULTILINE)
_HEADING, _FILE, _SCOPE = "heading\0", "file\0", "scope\0"
_UNTIED = ""
"""The value of a fingerprint from 0.1.0, which says nothing of where its text came from."""
_STOCK_PHRASE = 25
"""Bytes. So short a sentence of a turn may well have been said on another occasion."""

_SKIPPED = Finding(
    "erased", "This text was erased, so it was skipped. Remember it by hand to allow it.", "reject"
)
_CUT = Finding("erased", "Sentences that had been erased were left out.", "label")


def leave(view: View, scope: str, memory: Memory, public: set[str]) -> None:
    """Keep it out of `scope` and the scopes under it, but for sentences that are `public`."""
    store = view.store
    salt = store.mark(_SALT) or secrets.token_hex(16)
    whole, said = normalise(memory.text), sentences(body(memory)) - public
    tied = dict.fromkeys(_occasions(memory), str(memory.at.timestamp()))
    if origin := _origin(memory):
        erased_at = str(max(memory.at, view.now()).timestamp())
        tied |= {origin + part: erased_at for part in {whole, *said}}
    if headings := headings_in(memory) - public:
        tied |= dict.fromkeys([f"{_FILE}{memory.source}", *(_HEADING + h for h in headings)], "")
    store.put_marks({_SALT: salt} | {_mark(salt, scope, part): v for part, v in tied.items()})
    if memory.session is None:
        # Under another file name, a passage is known by holding most of these.
        parts, group = (
            sentences(memory.text) - public if memory.source else set(),
            secrets.token_hex(4),
        )
        loose = {part: f"{group}:{len(parts)}" for part in parts}
        loose |= {} if whole in public else {whole: f"{group}:{int(bool(memory.source))}"}
        marks = {_mark(salt, memory.scope, part): value for part, value in loose.items()}
        store.put_marks(marks | store.marks(marks))


def leave_scope(store: Store, scope: str) -> None:
    """Note when it was erased, as turns for it may be waiting in another home's spool."""
    salt = store.mark(_SALT) or secrets.token_hex(16)
    store.put_marks({_SALT: salt, _mark(salt, scope, _SCOPE): str(time.time_ns())})


def scope_erased_at(store: Store, scope: str) -> int:
    """When it, or a scope above it, was last erased, in nanoseconds. Zero if never."""
    noted = store.marks(_names(store, scopes.lineage(scope), [_SCOPE]))
    return max(map(int, noted.values()), default=0)


def _occasions(memory: Memory | Draft) -> Iterator[str]:
    """What only a second delivery of this very write would have in common with it."""
    if memory.external_id:
        yield _id(memory)
    if delivery := delivery_of(memory):
        yield delivery
    if memory.at:
        yield f"at\0{memory.at.timestamp()}\0{normalise(memory.text)}"
        if memory.key and memory.actor == "system":  # a record that is kept up from a log
            yield f"key\0{memory.scope}\0{memory.kind}\0{memory.key}"


def _id(memory: Memory | Draft) -> str:
    return f"id\0{memory.session or memory.scope}\0{memory.external_id}"


def delivery_of(turn: Memory | Draft) -> str | None:
    """What tells this message from any other, if its host has given it an id."""
    if turn.kind != "turn" or "message" not in turn.data:
        return None
    return f"message\0{turn.session}\0{turn.data['message']!a}\0{normalise(turn.text)}"


def _origin(memory: Memory | Draft) -> str:
    if memory.session:
        return f"session\0{memory.session}\0"
    return f"source\0{memory.source}\0" if memory.source else ""


def adopt_salt(store: Store, salt: str) -> None:
    """Let the fingerprints that another store made with this salt count here too."""
    known = store.marks_under(_SALT)
    if salt not in known.values():
        store.put_marks({f"{_SALT}:{salt}" if known else _SALT: salt})


def enforce(view: View, draft: Draft) -> Draft:
    """The draft without what was erased. A person's allows the text again, within their view."""
    if view.store.mark(_SALT) is None:
        return draft
    if view.actor == "person":
        _lift(view, draft)
        return draft
    moment = draft.at.timestamp() if draft.at else 0
    for occasion, dated in _found(view, draft.scope, _occasions(draft)).items():
        if not occasion.startswith("key") or moment <= float(dated):
            return draft.noting(_SKIPPED)
    if not (erased := _erased_parts(view, draft)):
        return draft
    rest = without(draft.text, erased)
    if normalise(draft.text) in erased or not body(replace(draft, text=rest)).strip():
        return draft.noting(_SKIPPED)
    return draft if rest == draft.text.strip() else replace(draft, text=rest).noting(_CUT)


def _erased_parts(view: View, draft: Draft) -> set[str]:
    """Of its whole text and its sentences, those that are the erased ones and no new saying."""
    is_import = view.actor == "import"
    if not (is_import or (draft.at if draft.session else view.actor == "system" and not draft.at)):
        return set()
    whole, origin = normalise(draft.text), _origin(draft)
    parts = {whole, *sentences(draft.text)}
    moment = draft.at.timestamp() if draft.at and draft.session else 0
    tied = _found(view, draft.scope, [origin + part for part in parts if origin])
    erased = {part.removeprefix(origin) for part, until in tied.items() if moment < float(until)}
    if draft.session and not is_import:
        return erased
    loose = _found(view, draft.scope, parts if is_import else [whole])
    held = Counter(loose.values())
    for part, value in loose.items():
        if value == _UNTIED:
            is_erased = part == whole or not draft.session or len(part.encode()) >= _STOCK_PHRASE
        elif size := int(value.partition(":")[2]):
            is_erased = not draft.session and (part == whole or held[value] > size * 2 / 3)
        else:  # a note, which had no file to be renamed
            is_erased = not draft.session and part == whole
        if is_erased:
            erased.add(part)
    return erased


def _lift(view: View, draft: Draft) -> None:
    parts = {normalise(draft.text), *sentences(draft.text)}
    parts |= {_HEADING + bare(line) for line in draft.text.split("\n")}
    places = filter(view.can_write, scopes.lineage(draft.scope))
    store = view.store
    store.put_marks(dict.fromkeys(store.marks(_names(store, places, parts))))


def erased_turn(view: View, turn: Draft) -> float | None:
    """When the turn with this external id was said, if it has been erased."""
    dated = _found(view, turn.scope, [_id(turn)])
    return float(dated[_id(turn)]) if dated else None


def may_be_erased(view: View, turn: Draft) -> bool:
    """Whether 0.1.0 erased these words, on this occasion or on another."""
    return _UNTIED in _found(view, turn.scope, [normalise(turn.text)]).values()


# Headings. Many files share one, so it counts only in a file that held, or holds, an erased text.


def body(passage: Memory | Draft) -> str:
    """Its text without headings, and without the header that every piece of a table repeats."""
    is_cut = passage.source and not passage.session
    text = _TABLE_HEADER.sub("", passage.text) if is_cut else passage.text
    return "\n".join(line for line in text.split("\n") if not _heading(passage, line))


def headings_in(passage: Memory | Draft) -> set[str]:
    """The headings that are lines of its text, and not only above it."""
    return {heading for line in passage.text.split("\n") if (heading := _heading(passage, line))}


def bare(heading: str) -> str:
    return normalise(heading.removeprefix("title:").strip(DECORATION + "\"'"))


def _heading(passage: Memory | Draft, line: str) -> str | None:
    if not passage.headings:
        return None
    words = bare(line)
    for heading in map(bare, passage.headings):
        if heading == words or (heading.endswith("…") and words.startswith(heading[:-1])):
            return heading
    return words if _MARKED_HEADING.match(line) else None


def erased_headings(view: View, source: str, pieces: Sequence[Draft]) -> set[str]:
    """The headings of this file that were erased with a passage of it, under any file name."""
    if view.store.mark(_SALT) is None:
        return set()
    headings = {h for piece in pieces for h in (*map(bare, piece.headings), *headings_in(piece))}
    erased = _found(view, view.scope, [_HEADING + heading for heading in headings])
    is_that_file = erased and (
        _found(view, view.scope, [_FILE + source]) or any(_erased_parts(view, p) for p in pieces)
    )
    return {part.removeprefix(_HEADING) for part in erased} if is_that_file else set()


def without_headings(view: View, piece: Draft, erased: set[str]) -> Draft:
    if not erased:
        return piece
    if (piece := enforce(view, piece)).calls_for("reject"):
        return piece
    lines = piece.text.split("\n")
    kept = [line for line in lines if _heading(piece, line) not in erased]
    cut = replace(piece, headings=tuple(h for h in piece.headings if bare(h) not in erased))
    if kept == lines:
        return cut
    text = "\n".join(kept).strip()
    return replace(cut, text=text).noting(_CUT) if text else cut.noting(_SKIPPED)


def _found(view: View, scope: str, parts: Iterable[str]) -> dict[str, str]:
    """The parts that have a fingerprint in this scope or above it, each with its value."""
    store = view.store
    names = _names(store, scopes.lineage(scope), parts)
    return {names[name]: value for name, value in store.marks(names).items()} if names else {}


def _names(store: Store, places: Iterable[str], parts: Iterable[str]) -> dict[str, str]:
    salts = store.marks_under(_SALT).values()
    return {_mark(salt, scope, part): part for salt, scope, part in product(salts, places, parts)}


def _mark(salt: str, scope: str, text: str) -> str:
    digest = hashlib.blake2b(f"{scope}\0{text}".encode(), key=salt.encode(), digest_size=16)
    return f"erased:{digest.hexdigest()}"
