"""Reads an English sentence just far enough to compare it with another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from palace_core.plugin import query_terms, terms_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NEGATORS = _set("not no never")
COPULAS = _set("is are am was were")
PRONOUNS = _set("i we you he she they my our your his her their")
PREPOSITIONS = _set("in at on to for from with of by as")
PRESENT = _set("now currently nowadays anymore")
FILLERS = PRESENT | _set("a an the do does any still actually correction update")
CHANGED = _set(
    """moved switched changed migrated renamed raised lowered increased decreased reduced upgraded
    downgraded postponed rescheduled relocated extended shortened replaced bumped swapped cut"""
)
CHANGE = (
    CHANGED
    | PRESENT
    | _set(
        """instead new actually correction update updated stopped quit left sold dropped cancelled
        canceled retired removed abandoned ended gave took taken takes became promoted pushed
        delayed doubled halved rose fell grew reverted resigned closed switching moving replaces
        deprecated discontinued scrapped transferred handed joined went gone slipped turned
        repaired resolved lifted revoked expired rewritten rewrote brought shifted since longer"""
    )
)
ADDITIVE = _set("also too another additionally second both well addition alongside")
UNSURE = _set(
    """if when whenever unless who that which where while because but except until only or and some
    sometimes often usually occasionally may might could would should will maybe perhaps probably
    plan plans considering proposed said says think thinks today yesterday tomorrow tonight this
    last next yet temporarily briefly again"""
)
"""A sentence with one of these is hedged, compound or bound to its day, and so is never clear."""
PAST = _set("was were did had been")
LIGHT = _set(
    """use uses using used run runs go going get got let decided decision chose chosen agreed opted
    settled stick sticking"""
)

_NUMBERS = _set("one two three four five six seven eight nine ten eleven twelve twenty thirty")
_WORD = r"[-$€£]?\w+(?:[-.:/@,']\w+)*[%+#]*"
_SPELT_OUT = (
    ("’", "'"),
    (r"\bcan(?:'t|not)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"'m\b", " am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"'s\b", ""),
    (r"\bno longer\b", "not anymore"),
    (r"\bany (?:more|longer)\b", "anymore"),
    (r"\b(?:ha(?:ve|s) )?(?:stopped|quit|gave up|given up) (?=\w+ing\b)", "not anymore "),
    (r"\b(?:these days|from now on)\b", "now"),
    (r"\bhas\b", "have"),
)


@dataclass(frozen=True)
class Claim:
    """A sentence, as the words that the rules compare."""

    text: str
    is_decision: bool = False

    @cached_property
    def written(self) -> list[str]:
        text = self.text
        for short, full in _SPELT_OUT:
            text = re.sub(short, full, text, flags=re.IGNORECASE)
        return re.findall(_WORD, text)

    @cached_property
    def words(self) -> list[str]:
        return [word.casefold() for word in self.written]

    @cached_property
    def frame(self) -> list[str]:
        """Its words in order, without those that only deny it or date it."""
        kept = zip(self.words, self.written, strict=True)
        return [
            word
            for place, (word, written) in enumerate(kept)
            if word not in FILLERS | NEGATORS or (place and written == "A")  # as in "plan A"
        ]

    @cached_property
    def topics(self) -> set[str]:
        return topics_of(self.words)

    @cached_property
    def names(self) -> set[str]:
        """Its capitalised words, but for the first."""
        return {w.casefold() for w in self.written[1:] if w[0].isupper() and w != "I"}

    @cached_property
    def numbers(self) -> set[str]:
        return {word for word in self.words if is_number(word)}

    @property
    def denials(self) -> int:
        return sum(word in NEGATORS for word in self.words)

    @property
    def is_plain(self) -> bool:
        """One unhedged statement about the present."""
        return not self.has(UNSURE | PAST | ADDITIVE) and not re.search(
            r"[?;\"“(\n]|[.!]\s+\S", self.text
        )

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.words)


def stem(word: str) -> str:
    return terms_of(word)[0] if word.isascii() and word.isalpha() else word


def is_number(word: str) -> bool:
    return bool(re.match(r"[-$€£v]?\d", word)) or word in _NUMBERS


def topics_of(words: Iterable[str]) -> set[str]:
    """The stems of the words that say what it is about."""
    telling = [word for word in words if word not in CHANGE | FILLERS | NEGATORS | LIGHT]
    # Beside a word that tells, such as "x", stop words are left out.
    return {stem(word) for word in telling if query_terms(f"{word} x") != ["x"]}
