"""Tells a text's language by its function words and its letters. It is quick, and rough."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

_READ = 1000
_PLAINLY_ENGLISH = re.compile(" (?:the|and|you|your|that|with|it) ")
_ALSO_ENGLISH = frozenset(
    """agora algo alla cine comment della devo ella encore heel jest kiel mina mitt molt nada para
    plus pour todo todos volt yang""".split()  # noqa: SIM905
)
_NEVER_ENGLISH = frozenset(
    {"auf", "een", "ein", "hab", "ich", "ik", "je", "meu", "que", "und", "une", "wir"}
)
_SIGNS = str.maketrans(dict.fromkeys("!\"'(),.:;?¿¡«»’“”„…،؟।", " "))


class Language(NamedTuple):
    """A language other than English, as a text shows it."""

    name: str
    """As Snowball's stemmers name it."""
    function_words: frozenset[str]
    evidence: float
    """How many more of its words the text has than of English ones. From 1, it is fairly sure."""


def guess(text: str, english: frozenset[str]) -> Language | None:
    """None if it is as likely to be English, whose function words are `english`."""
    if text.isascii() and _PLAINLY_ENGLISH.search(text):  # as most are, and much quicker
        return None
    text = text[:_READ].lower()
    words, (owners, lists) = set(text.translate(_SIGNS).split()), _languages()
    votes = defaultdict[str, float](float)
    for word in (words & owners.keys()) - english:
        for name in owners[word]:
            votes[name] += _weight(word)
    if not text.isascii():
        for name, (letters, _) in lists.items():
            if found := sum(letter in text for letter in letters):
                votes[name] += 0.5 + found / 100  # English has "café" and "Zürich" too
    if not votes:
        return None
    name = max(lists, key=lambda each: (votes[each], len(words & lists[each][1])))
    evidence = votes[name] - sum(map(_weight, (words & english) - lists[name][1]))
    return Language(name, lists[name][1], evidence) if evidence > 0 else None


def names() -> list[str]:
    return list(_languages()[1])


def _weight(word: str) -> float:
    """A short one may be anything: "van", "MIT", "LA"."""
    if word in _ALSO_ENGLISH:
        return 0.4
    return 0.5 if len(word) <= 3 and word.isascii() and word not in _NEVER_ENGLISH else 1


@cache
def _languages() -> tuple[dict[str, list[str]], dict[str, tuple[str, frozenset[str]]]]:
    """Each word's languages, and each language's letters and words. A line has those two."""
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    lists = {name: (own.strip("-"), frozenset(rest)) for name, own, *rest in map(str.split, lines)}
    owners: dict[str, list[str]] = {}
    for name, (_, words) in lists.items():
        for word in words:
            owners.setdefault(word, []).append(name)
    return owners, lists
