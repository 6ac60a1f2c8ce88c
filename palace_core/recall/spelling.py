"""Guesses what was meant by a word of the query that no memory has."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from string import ascii_lowercase

from palace_core.recall.question import Question
from palace_core.recall.terms import STOP_WORDS, term_of

_WORD = re.compile(r"\b[a-z]{5,20}\b")
"""One slip in a shorter word makes another word."""
_MOST_WORDS = 2
"""With more unknown words than this, the query is about something else."""
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_MISTAKEN_FOR = {
    key: {
        *(
            near
            for other in _KEY_ROWS[max(y - 1, 0) : y + 2]
            for near in other[max(x - 1, 0) : x + 2]
        ),
        *(sound for alike in ("aeiouy", "cksz") if key in alike for sound in alike),
    }
    for y, row in enumerate(_KEY_ROWS)
    for x, key in enumerate(row)
}

Guesses = dict[str, list[str]]


def guesses(question: Question, holders: Mapping[str, int]) -> Guesses:
    """For each unknown term, the terms of the words that are one slip away."""
    unknown = {term for term in question.terms if not holders.get(term)} - question.exact_terms
    words = (
        {term_of(word): word for word in _WORD.findall(question.topic.lower())} if unknown else {}
    )
    if len(doubtful := sorted(unknown & words.keys())) > _MOST_WORDS:
        return {}
    slips = {term: dict.fromkeys(map(term_of, _one_slip_from(words[term]))) for term in doubtful}
    # "Itly" has the stem "it", which every store is full of.
    return {term: [t for t in found if t not in STOP_WORDS] for term, found in slips.items()}


def corrected(question: Question, guessed: Guesses, holders: Mapping[str, int]) -> Question:
    """Each unknown term gives way to its commonest guess. The model still reads what was typed."""

    def best(term: str) -> str:
        return max([term, *guessed.get(term, ())], key=lambda each: holders.get(each, 0))

    return replace(question, terms=tuple(dict.fromkeys(map(best, question.terms))))


def _one_slip_from(word: str) -> Iterator[str]:
    for cut in range(1, len(word) + 1):  # the first letter is seldom wrong
        head, tail = word[:cut], word[cut:]
        yield from (head + missing + tail for missing in ascii_lowercase)
        if tail:
            yield head + tail[1:]
            yield head + tail[1:2] + tail[0] + tail[2:]
            yield from (head + meant + tail[1:] for meant in sorted(_MISTAKEN_FOR[tail[0]]))
