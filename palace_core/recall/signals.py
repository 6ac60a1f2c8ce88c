"""The reasons for which one memory ranks above another. A score is their weighted sum.

Each measure lies between 0 and 1. `benchmarks/fit_weights.py` fits the weights.
"""

import re
from operator import attrgetter

import numpy as np

from palace_core.interfaces import Signal
from palace_core.model import Memory
from palace_core.recall.pool import Pool, Scores
from palace_core.recall.small_talk import only_asks
from palace_core.recall.speakers import named_in

_NEIGHBOUR_SHARES = np.array([0.8, 0.8, 1, 0.6, 0.6])[:, None, None]
"""What a term counts for in each of the turns around a memory. A question precedes its answer."""
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|myself)\b|我(?!们)|私", re.IGNORECASE)
_OF_ONESELF = ("i", "me", "my", "we", "our")
_OF_THE_LISTENER = ("you", "your")


def _against_best(values: Scores, least_best: float = 1e-9) -> Scores:
    scaled: Scores = values / max(values.max(), least_best)
    return scaled


def keywords(pool: Pool) -> Scores:
    """It has the question's rare words."""
    return _against_best(pool.term_scores.sum(axis=1))


def opening(pool: Pool) -> Scores:
    """They are in its heading or first sentence, where a text says what it is about."""
    return _against_best(pool.opens_with @ pool.rarities)


def word_pairs(pool: Pool) -> Scores:
    """It has them side by side too: "pottery class", and not a class and some pottery."""
    return pool.pairs / max(len(pool.question.terms) - 1, 1)


def meaning(pool: Pool) -> Scores:
    """It is about the same thing. The best of a poor lot does not get full marks."""
    return _against_best(np.maximum(pool.centred_cosines, 0), least_best=0.3)


def paraphrase(pool: Pool) -> Scores:
    """It is about the same thing in other words, which is where meaning adds the most."""
    return pool.once(meaning) * (1 - pool.once(keywords))


def terms_at_hand(pool: Pool) -> Scores:
    """For each term: 1 if the memory has it, and less if only a turn near it does."""
    best: Scores = (pool.around(np.sign(pool.counts)) * _NEIGHBOUR_SHARES).max(axis=0)
    return best


def nearby_keywords(pool: Pool) -> Scores:
    """It and the turns around it have the words between them: answers seldom repeat questions."""
    return _against_best(pool.once(terms_at_hand) @ pool.rarities)


def nearby_meaning(pool: Pool) -> Scores:
    """It, or a turn near it, is about the same thing."""
    best: Scores = pool.around(pool.once(meaning)).max(axis=0)
    return best


def session(pool: Pool) -> Scores:
    """Its conversation as a whole has the words."""
    best = np.zeros((pool.sessions.max() + 1, len(pool.question.terms)))
    np.maximum.at(best, pool.sessions, pool.term_scores)
    return _against_best(best.sum(axis=1))[pool.sessions]


def answer(pool: Pool) -> Scores:
    """The turn before it asked much the same."""
    _, before, *_ = pool.around(pool.trait(_ends_asking) * pool.once(keywords))
    return np.asarray(before)


def raises_it(pool: Pool) -> Scores:
    """It brings the subject up. The turns that follow mostly react."""
    earlier, before, own, *_ = pool.around((pool.once(meaning) + pool.once(keywords)) / 2)
    rise: Scores = np.maximum(own - np.maximum(earlier, before), 0)
    return rise


def firsthand(pool: Pool) -> Scores:
    """Its speaker talks of themselves, rather than of the listener."""
    uses = pool.uses_of((*_OF_ONESELF, *_OF_THE_LISTENER))
    mine: Scores = uses[:, : len(_OF_ONESELF)].sum(axis=1) / (uses.sum(axis=1) + 1)
    return pool.trait(_has_speaker) * mine


def speaker(pool: Pool) -> Scores:
    """The question names who said it. "I" is the user, who also wrote whatever has no speaker."""
    spoke = [memory.speaker for memory in pool.memories]
    named = named_in(pool.question.text, {name for name in set(spoke) if name})
    if not named and "user" in spoke and _FIRST_PERSON.search(pool.question.text):
        named = ["user"]
    if len(named) != 1:
        return np.zeros(len(pool))
    return np.fromiter(map({*named, None}.__contains__, spoke), np.float64, len(pool))


def period(pool: Pool) -> Scores:
    """It dates from the period that the question names, or tells of it soon afterwards."""
    named = pool.question.period
    return pool.each(named.fit) if named else np.zeros(len(pool))


def substance(pool: Pool) -> Scores:
    """It says something. "Thanks!" is seldom the evidence. A short note is no small talk."""
    fullness = np.minimum(np.log1p(pool.lengths) / np.log1p(50), 1)
    return np.where(pool.trait(_is_note), 1, fullness)


def asks_only(pool: Pool) -> Scores:
    """It only asks, or admits to not knowing. Such a turn resembles the question most of all."""
    return pool.trait(_only_asks)


def phrase(pool: Pool) -> Scores:
    """It has the query word for word."""
    words = pool.question.text.casefold()
    if len(words) > 200:
        return np.zeros(len(pool))
    whole = rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])"  # seldom worth compiling
    return pool.each(lambda m: words in (t := m.text.casefold()) and bool(re.search(whole, t)))


def importance(pool: Pool) -> Scores:
    """Its writer marked it as more or less important than usual."""
    return pool.each(attrgetter("importance")) - 0.5


def _ends_asking(memory: Memory) -> bool:
    return "?" in memory.text[-200:] or "？" in memory.text[-200:]


def _has_speaker(memory: Memory) -> bool:
    return memory.speaker is not None


def _is_note(memory: Memory) -> bool:
    return memory.session is None


def _only_asks(memory: Memory) -> bool:
    return _has_speaker(memory) and only_asks(memory.text)


SIGNALS = tuple(
    Signal(measure.__name__, weight, measure)
    for measure, weight in (
        (keywords, 0.9),
        (opening, 1.2),
        (word_pairs, 1.9),
        (meaning, 0.3),
        (paraphrase, 2.4),
        (nearby_keywords, 2.0),
        (nearby_meaning, 2.0),
        (session, 1.7),
        (answer, 1.4),
        (raises_it, 0.9),
        (firsthand, 0.7),
        (speaker, 2.4),
        (period, 3.9),
        (substance, 0.5),
        (asks_only, -3.0),
        (phrase, 1.0),
        (importance, 1.0),
    )
)
LIKENESS = {signal.name for signal in SIGNALS} - {"speaker", "importance"}
"""The others, and those of plugins, tell what the caller wants."""
