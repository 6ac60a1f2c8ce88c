"""Chooses the sentences of a turn that are worth keeping."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from palace_core import Memory, Palace
from palace_core.plugin import is_small_talk
from palace_providers.statements.classifiers import classify, shipped
from palace_providers.statements.linear import Odds
from palace_providers.statements.sentences import LONGEST, Sentence, sentences
from palace_providers.statements.topics import AGENDA, HABITS, PERSONAL, TOPICS

_WORTH_A_VECTOR = 0.04
"""Most sentences are plainly questions or chatter by their words alone, which is far quicker."""
_WORTH_KEEPING = 0.5
_MAY_BE_VITAL = 0.25
"""To miss an allergy costs more than to keep a remark."""
_UNSERIOUS = 0.6
_REFERS_BACK = r"(?i)\W*(?:he|she|they|it|its|that|his|her|their|which|but|because|turns out)\b"
_FRAGMENT_WORDS = 4
# People who type no punctuation run a fact on into their question.
_QUESTION = (
    r"(?i)(?<=\w{2} )(?:so |and |but |anyway )?(?:how|whats?|what's|which|why|any"
    r"|(?:can|could|should|do|does|is|are|will|would) (?:i|you|u|we|it|that|there|she|he))\b"
)


@dataclass(frozen=True)
class Candidate:
    text: str
    """Word for word as in its source."""
    topic: str
    about: str
    news: str
    """Whether it is "plain", or tells of a "change" or an "end", or is a "fix" of what was just said."""
    confidence: float
    """That it is a statement on that topic."""


def candidates(palace: Palace, sources: Sequence[Memory]) -> list[list[Candidate]]:
    """For each source, its statements."""
    split = [sentences(source.text) for source in sources]
    texts = list({part: None for each in split for s in each for part in _readings(s)})
    odds = dict(zip(texts, shipped("sentences", "words")(texts), strict=True))
    likely = [text for text in texts if worth(odds[text]) >= _WORTH_A_VECTOR]
    odds |= zip(likely, classify(palace, "sentences", likely).odds, strict=True)
    return [
        list(_kept(source.text, each, [_judged([odds[r] for r in _readings(s)]) for s in each]))
        for source, each in zip(sources, split, strict=True)
    ]


def worth(odds: Odds) -> float:
    return sum(odds[f"topic:{topic}"] for topic in TOPICS)


def likeliest(odds: Odds, group: str, among: Sequence[str]) -> str:
    return max(among, key=lambda label: odds[f"{group}:{label}"])


def _readings(sentence: Sentence) -> list[str]:
    """The sentence, and what comes before a question that it runs on into."""
    words = sentence.own_words
    question = re.compile(_QUESTION).search(words, 24)
    return [words, words[: question.start()]] if question and "," not in words else [words]


def _judged(readings: list[Odds]) -> Odds:
    return readings[0] if _is_unserious(readings[0]) else max(readings, key=worth)


def _is_unserious(odds: Odds) -> bool:
    return odds["topic:joke"] + odds["topic:hypothetical"] >= _UNSERIOUS


def _kept(turn: str, found: list[Sentence], judged: list[Odds]) -> Iterator[Candidate]:
    taken = -1
    for number, (sentence, odds) in enumerate(zip(found, judged, strict=True)):
        topic = (
            "health" if odds["topic:health"] >= _MAY_BE_VITAL else likeliest(odds, "topic", TOPICS)
        )
        is_worth_it = worth(odds) >= _WORTH_KEEPING or odds["topic:health"] >= 1.5 * _MAY_BE_VITAL
        is_of_the_user = topic in (*PERSONAL, *HABITS, *AGENDA, "log", "decision")
        if number <= taken or not is_worth_it or (sentence.is_pasted and is_of_the_user):
            continue
        # A punch line takes back what led up to it.
        if topic != "health" and any(
            o["topic:joke"] >= _UNSERIOUS for o in judged[number + 1 :][:1]
        ):
            continue
        first = last = number
        if number - 1 > taken and _continues(turn, found[number - 1], sentence):
            if _is_unserious(judged[number - 1]):
                continue
            first -= not is_small_talk(found[number - 1].text)
        for following, its_odds in zip(found[number + 1 :][:1], judged[number + 1 :], strict=False):
            is_apart = worth(its_odds) >= 0.8 and likeliest(its_odds, "topic", TOPICS) != topic
            is_a_fragment = len(following.text.split()) <= _FRAGMENT_WORDS
            last += _continues(turn, sentence, following) and (is_a_fragment or not is_apart)
        taken, text = last, turn[found[first].start : found[last].end]
        if len(text.split()) > 1 or not text.isascii():
            about = likeliest(odds, "about", ("user", "other", "project"))
            news = likeliest(odds, "news", ("plain", "change", "end", "fix"))
            yield Candidate(text, topic, about, news, round(odds[f"topic:{topic}"], 2))


def _continues(turn: str, earlier: Sentence, later: Sentence) -> bool:
    """The later cannot be read without the earlier: "Peanuts, every time." or "He loves it."."""
    if turn[earlier.end : later.start].strip(" ") or later.end - earlier.start > LONGEST / 2:
        return False
    if later.is_pasted or is_small_talk(later.text) or "?" in earlier.text + later.text:
        return False
    is_a_fragment = len(later.text.split()) <= _FRAGMENT_WORDS
    has_a_subject = re.match(r"(?i)(?:i|im|my|we|our)\b", later.text)
    return bool(re.match(_REFERS_BACK, later.text)) or (is_a_fragment and not has_a_subject)
