"""Guesses what was meant by a word of the query that no memory has."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from string import ascii_lowercase

from palace_core.plugin import (
    STOP_WORDS,
    Question,
    language_of,
    possible_stems,
    query_terms,
    term_of,
)

_WORD = re.compile(r"\b[a-z]{5,20}\b")
"""One slip in a shorter word makes another word."""
_MOST_WORDS = 2
"""With more unknown words than this, the query is about something else."""
_MOST_INFLECTED = 24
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


def reinflected(
    question: Question, unknown: set[str], count: Callable[[Iterable[str]], Mapping[str, int]]
) -> dict[str, str]:
    """A few words do not show their language, so an unknown one is tried in each."""
    words = re.findall(r"[^\W\d_]{3,}", question.topic.lower())[:_MOST_INFLECTED]
    forms = [
        [*plain, *possible_stems(word)]
        for word in words
        # In a query that shows its language, only the stem may be unknown.
        if not unknown.isdisjoint(plain := query_terms(word)[:1]) or language_of(question.topic)
    ]
    if not forms:
        return {}
    holders = count({form for each in forms for form in each})
    return {
        term: best
        for each in forms
        if holders.get(best := max(each, key=lambda form: holders.get(form, 0)))
        for term in unknown.intersection(each)
    }


def respelt(
    question: Question, unknown: set[str], count: Callable[[Iterable[str]], Mapping[str, int]]
) -> Iterator[tuple[str, str]]:
    """Each unknown term, with the commonest term of the words that are one slip away."""
    words = {term_of(word): word for word in _WORD.findall(question.topic.lower())}
    if not 0 < len(doubtful := sorted(unknown & words.keys())) <= _MOST_WORDS:
        return
    slips = {term: dict.fromkeys(map(term_of, _one_slip_from(words[term]))) for term in doubtful}
    # "Itly" has the stem "it", which every store is full of.
    guesses = {term: [t for t in found if t not in STOP_WORDS] for term, found in slips.items()}
    holders = count({guess for each in guesses.values() for guess in each})
    for term, guessed in guesses.items():
        yield term, max([term, *guessed], key=lambda each: holders.get(each, 0))


def _one_slip_from(word: str) -> Iterator[str]:
    for cut in range(1, len(word) + 1):  # the first letter is seldom wrong
        head, tail = word[:cut], word[cut:]
        yield from (head + missing + tail for missing in ascii_lowercase)
        if tail:
            yield head + tail[1:]
            yield head + tail[1:2] + tail[0] + tail[2:]
            yield from (head + meant + tail[1:] for meant in sorted(_MISTAKEN_FOR[tail[0]]))
