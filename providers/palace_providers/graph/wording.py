"""Tells whether a text uses a name."""

import re

from palace_core.plugin import STOP_WORDS, Question
from palace_core.recall.terms import LETTER, UNSPACED, fold, plain_terms

_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+(?:\+\+|#(?!\w))?")


class Wording:
    """A text as whole words without accents. In Chinese or Japanese, each character is one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._cased = f" {' '.join(_WORD.findall(fold(text)))} "
        self._folded = self._cased.casefold()
        self.words = self._folded.split()

    def __contains__(self, name: "Wording") -> bool:
        if STOP_WORDS.issuperset(name.words):  # "US" is not "us"
            return bool(name.words) and name._cased in self._cased
        return name._folded in self._folded

    def as_question(self) -> Question:
        terms = tuple(dict.fromkeys(plain_terms(self._folded)))
        return Question(self.text, self.text, terms, frozenset(), is_bare=False, period=None)
