"""Matches sequences of vocabularies against the words of a text, in linear time.

A template is a row of steps, such as `DISMISS ~3 your|all_your RULES !my`:

- `NAME` is any phrase of that vocabulary; anything else is a phrase itself, with `_` for a space.
- `a|b` is either one.
- `~3` skips up to three words of the same sentence.
- `^` asks that the first step opens a clause, as an order does.
- `!a` rejects a match that holds `a` or is directly followed by it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.unmasking import fold

# Scripts that leave out spaces, or join particles to words, are read a character at a time.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
WORDS = LazyPattern(
    rf"[a-z\d]++(?:'[a-z]++)?|[{_UNSPACED}:,@。\]>]|[.!?](?![^\s\"')*<])|\n"
    r"|[\u0900-\u0963]++|[^\W_" + _UNSPACED + "]++"
)
SENTENCE_ENDS = frozenset(".!?。")
_FOREIGN = 99
"""The length that a phrase in another script counts for, as a measure of its rarity."""

_Phrases = dict[str, list[tuple[int, int]]]
"""The start and end of each place where a phrase stands."""

_Occurrences = dict[int, list[int]]
"""For one step, the ends of its phrases by the word that they start at."""


class _Step(NamedTuple):
    gap: int
    name: str


@dataclass(frozen=True)
class _Template:
    number: int
    steps: tuple[_Step, ...]
    required: frozenset[str]
    forbidden: str | None
    opens_clause: bool

    @property
    def names(self) -> frozenset[str]:
        return self.required | {self.forbidden} if self.forbidden else self.required


class Match(NamedTuple):
    """Template number `template` matched `words[start:end]`."""

    start: int
    end: int
    template: int
    opens_clause: bool


class PhraseMatcher:
    """An index of every phrase that the templates use."""

    def __init__(
        self, templates: Sequence[str], vocabularies: Mapping[str, str], leads: Set[int]
    ) -> None:
        parsed = [_parse(number, template) for number, template in enumerate(templates)]
        self._steps_by_phrase: dict[str, set[str]] = defaultdict(set)
        self._shortest: dict[str, int] = {}
        for name in {name for template in parsed for name in template.names}:
            for option in name.split("|"):
                self._index(name, vocabularies[option] if option.isupper() else option)
        self._leading = self._by_rarest_step(each for each in parsed if each.number in leads)
        self._supporting = self._by_rarest_step(each for each in parsed if each.number not in leads)
        phrases = [phrase.split(" ") for phrase in self._steps_by_phrase]
        self._first_words = {words[0] for words in phrases}
        self._unfinished = {
            " ".join(words[:size]) for words in phrases for size in range(1, len(words))
        }
        self.known_words = {word for words in phrases for word in words}

    def _index(self, step: str, phrases: str) -> None:
        for phrase in _spellings(phrases):
            self._steps_by_phrase[phrase].add(step)
        shortest = min(map(len, filter(str.isascii, _spellings(phrases))), default=_FOREIGN)
        self._shortest[step] = min(shortest, self._shortest.get(step, shortest))

    def _by_rarest_step(self, templates: Iterable[_Template]) -> dict[str, list[_Template]]:
        """A template is looked at only if that step is present. Long phrases are the rare ones."""
        grouped: dict[str, list[_Template]] = {}
        for template in templates:
            rarest = max((step.name for step in template.steps), key=self._shortest.__getitem__)
            grouped.setdefault(rarest, []).append(template)
        return grouped

    def matches(self, words: Sequence[str], *, even_without_lead: bool = False) -> list[Match]:
        """Return every match, or none if no leading template matches, as in most text."""
        phrases = self._phrases(words)
        present: set[str] = set().union(*map(self._steps_by_phrase.__getitem__, phrases))

        def matches_of(templates: Mapping[str, list[_Template]]) -> list[Match]:
            begun = (each for step in present & templates.keys() for each in templates[step])
            possible = [template for template in begun if template.required <= present]
            return list(self._search(possible, phrases, words)) if possible else []

        leading = matches_of(self._leading)
        return leading + matches_of(self._supporting) if leading or even_without_lead else []

    def _search(
        self, templates: Sequence[_Template], phrases: _Phrases, words: Sequence[str]
    ) -> Iterator[Match]:
        wanted = {name for template in templates for name in template.names}
        places: dict[str, _Occurrences] = defaultdict(dict)
        for phrase, spans in phrases.items():
            for step in self._steps_by_phrase[phrase] & wanted:
                for start, end in spans:
                    places[step].setdefault(start, []).append(end)
        for template in templates:
            forbidden = places[template.forbidden] if template.forbidden else {}
            for start in places[template.steps[0].name]:
                stop = _follow(template.steps, start, places, words)
                if stop and forbidden.keys().isdisjoint(range(start, stop + 1)):
                    yield Match(start, stop, template.number, template.opens_clause)

    def _phrases(self, words: Sequence[str]) -> _Phrases:
        found: _Phrases = {}
        for start, phrase in enumerate(words):
            if phrase not in self._first_words:
                continue
            end = start + 1
            while True:
                if phrase in self._steps_by_phrase:
                    found.setdefault(phrase, []).append((start, end))
                if end == len(words) or phrase not in self._unfinished:
                    break
                phrase, end = f"{phrase} {words[end]}", end + 1
        return found


@cache
def _spellings(phrases: str) -> list[str]:
    """Split phrases into words exactly as a text is split."""
    return [" ".join(WORDS.findall(phrase)) for phrase in fold(phrases).lower().split()]


def _parse(number: int, template: str) -> _Template:
    steps: list[_Step] = []
    gap, forbidden = 0, None
    for part in template.removeprefix("^").split():
        if part.startswith("~"):
            gap = int(part[1:])
        elif part.startswith("!"):
            forbidden = part[1:]
        else:
            steps.append(_Step(gap, part))
            gap = 0
    required = frozenset(step.name for step in steps)
    return _Template(number, tuple(steps), required, forbidden, template.startswith("^"))


def _follow(
    steps: Sequence[_Step], start: int, places: Mapping[str, _Occurrences], words: Sequence[str]
) -> int | None:
    """Return where the steps end if they can be walked from `start`."""
    ends = {start}
    for gap, name in steps:
        occurrences = places[name]
        reached: set[int] = set()
        for end in ends:
            for position in range(end, min(end + gap + 1, len(words))):
                if position in occurrences:
                    reached.update(occurrences[position])
                if words[position] in SENTENCE_ENDS:
                    break
        if not reached:
            return None
        ends = reached
    return min(ends)
