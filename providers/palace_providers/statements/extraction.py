"""Chooses the sentences of a turn that are worth keeping."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from palace_core import Memory, Palace
from palace_core.plugin import is_small_talk
from palace_providers.statements.classifiers import classify, shipped
from palace_providers.statements.linear import Odds
from palace_providers.statements.sentences import LONGEST, Sentence, sentences
from palace_providers.statements.topics import (
    NOT_STATEMENTS,
    OF_A_PERSON,
    TOPICS,
    is_at_work,
)
from palace_providers.statements.words import weighted_terms

_WORTH_A_VECTOR = 0.02
"""Most sentences are plainly questions or chatter by their words alone, which is far quicker."""
_WORTH_KEEPING = 0.45
_CLAUSE_WORTH_KEEPING = 0.85
_CLEAR_ENOUGH = 0.8
"""For its worth and its best topic together: a little of every topic adds up to nothing."""
_UNSERIOUS = 0.7
_RARER = {"joke": 0.5, "pasted": 0.4}
"""The examples have more of these than conversations do."""
_VITAL = r"(?i)\b(?:allerg|intoleran|anaphyla|epi-?pen|co?eliac|diabet|epilep|asthma|wheelchair|pregnant|phobia)"
"""To miss one of these costs more than to keep a remark, so it is not left to the classifier."""
_OF_SOMEONE = r"(?i)\b(?:i|im|ive|me|my|we|our|user)\b"
_REFERS_BACK = r"(?i)\W*(?:he|she|they|it|its|that|his|her|their|which|but|because|turns out)\b"
_POINTS = r"(?i)\b(?:those|these|them|that|it|option)\b(?! (?:now|days))"
_FRAGMENT_WORDS = 4
_SETTLES = {
    "rule": r"(?i)^\W*(?:no,|(?:please |pls )?(?:remember|always|never)\b)"
    r"|(?:[,.:;]|\b(?:we|i|you|please|and|should)) (?:always|never)\b|\buse [^,.]+(?:,? not|,? instead of) "
    r"|\b(?:i prefer|from now on|going forward|every time|whenever|we (?:only )?use|we don'?t use"
    r"|in this (?:repo|project|codebase)|(?:all|any|every) (?:my )?(?:project|repo)|unless i|without asking)",
    "decision": r"(?i)\b(?:decid|decision|chose|go(?:ing)? with|settled|agreed|stick(?:ing)? (?:to|with)"
    r"|on purpose|switch(?:ed|ing)? (?:to|from)|we(?:'ll| will|'re)? us(?:e|ing))",
}


@dataclass(frozen=True)
class Candidate:
    text: str
    """Word for word as in its source."""
    topic: str
    about: str
    news: str
    """Whether it is "plain", or tells of a "change" or an "end", or is a "fix" of what was just said."""
    confidence: float
    """That it is on that topic."""
    worth: float
    """That it is a statement at all."""
    by_model: bool = False

    def is_settled(self, *, at_work: bool) -> bool:
        """At work many a passing instruction looks like a rule, so there it must say that it is."""
        if self.topic not in _SETTLES or self.confidence < 0.45:
            return False
        is_worded_so = "?" not in self.text and bool(re.search(_SETTLES[self.topic], self.text))
        return self.by_model or is_worded_so or (self.confidence >= 0.8 and not at_work)


def candidates(palace: Palace, sources: Sequence[Memory]) -> list[list[Candidate]]:
    """For each source, its statements."""
    split = [sentences(m.text) if " " in m.text or not m.text.isascii() else [] for m in sources]
    # Most notes are of no person, and then no model is loaded for them.
    split = [
        each if m.kind == "turn" or _may_be_personal(each) else []
        for m, each in zip(sources, split, strict=True)
    ]
    every = [sentence for each in split for sentence in each]
    odds = _classified(palace, [sentence.own_words for sentence in every])
    unsettled = [
        each
        for each in every
        if each.is_question or worth(odds[each.own_words]) < _CLAUSE_WORTH_KEEPING
    ]
    odds |= _classified(palace, [clause for each in unsettled for clause in each.clauses()], 0.15)
    return [
        list(
            _kept(
                source.text,
                each,
                [_judged(sentence, odds, is_at_work(source)) for sentence in each],
            )
        )
        for source, each in zip(sources, split, strict=True)
    ]


def worth(odds: Odds) -> float:
    """How likely it is to be worth keeping."""
    kept = sum(odds[f"topic:{topic}"] for topic in TOPICS)
    return kept / (kept + sum(odds[f"topic:{n}"] * _RARER.get(n, 1) for n in NOT_STATEMENTS))


def _may_be_personal(found: list[Sentence]) -> bool:
    texts = [each.own_words for each in found]
    return any(
        re.search(_VITAL, text) or sum(odds[f"topic:{topic}"] for topic in OF_A_PERSON) >= 0.4
        for text, odds in zip(texts, shipped("sentences", "words")(texts), strict=True)
    )


def _classified(
    palace: Palace, texts: list[str], least: float = _WORTH_A_VECTOR
) -> dict[str, Odds]:
    texts = list(dict.fromkeys(texts))
    odds = dict(zip(texts, shipped("sentences", "words")(texts), strict=True))
    likely = [text for text in texts if worth(odds[text]) >= least]
    return odds | dict(zip(likely, classify(palace, "sentences", likely).odds, strict=True))


@dataclass(frozen=True)
class _Judged:
    whole: Odds
    candidate: Candidate | None

    @property
    def is_unserious(self) -> bool:
        return self.whole["topic:joke"] + self.whole["topic:hypothetical"] >= _UNSERIOUS


def _judged(sentence: Sentence, known: Mapping[str, Odds], at_work: bool) -> _Judged:
    words = sentence.own_words
    nothing = _Judged(known[words], None)
    if nothing.is_unserious or is_small_talk(words):
        return nothing
    clauses = {each: known[each] for each in sentence.clauses() if each in known}
    parts = clauses if sentence.is_question else {words: known[words], **clauses}
    for text, odds in parts.items():
        if re.search(_VITAL, text) and worth(odds) >= 0.2 and odds["about:project"] < 0.5:
            if re.search(_OF_SOMEONE, text) or worth(odds) >= _WORTH_KEEPING:
                return replace(
                    nothing,
                    candidate=replace(
                        _candidate(sentence, odds), topic="health", confidence=0.95, worth=0.95
                    ),
                )
    kept = [
        odds
        for text, odds in parts.items()
        if worth(odds) >= (_WORTH_KEEPING if text == words else _CLAUSE_WORTH_KEEPING)
        and worth(odds) + max(odds[f"topic:{topic}"] for topic in TOPICS) >= _CLEAR_ENOUGH
    ]
    best = max(kept, key=lambda odds: (odds["topic:health"] >= 0.6, worth(odds)), default=None)
    new = _candidate(sentence, best) if best else None
    return (
        nothing
        if new and at_work and _is_shop_talk(new, sentence)
        else replace(nothing, candidate=new)
    )


def _is_shop_talk(new: Candidate, sentence: Sentence) -> bool:
    """ "High severity" is not about anyone's health, and a pasted review is of the moment."""
    if new.topic in ("rule", "decision", "detail"):
        return sentence.is_pasted or sentence.is_question
    return new.confidence < 0.65 or not re.search(r"(?i)\b(?:i|im|ive|my)\b", sentence.text)


def _candidate(sentence: Sentence, odds: Odds) -> Candidate:
    def likeliest(group: str, among: Sequence[str]) -> str:
        return max(among, key=lambda label: odds[f"{group}:{label}"])

    topic = likeliest("topic", TOPICS)
    about = likeliest("about", ("user", "other", "project"))
    news = likeliest("news", ("plain", "change", "end", "fix"))
    return Candidate(
        sentence.text, topic, about, news, round(odds[f"topic:{topic}"], 2), round(worth(odds), 2)
    )


def _kept(turn: str, found: list[Sentence], judged: list[_Judged]) -> Iterator[Candidate]:
    """Each with the sentence before or after it, where one cannot be read without the other."""
    taken = -1
    for number, sentence in enumerate(found):
        new = judged[number].candidate
        if number <= taken or new is None or (sentence.is_pasted and new.topic != "detail"):
            continue
        first = last = number
        if number - 1 > taken and _continues(turn, found[number - 1], sentence):
            if judged[number - 1].is_unserious:
                continue
            first -= not is_small_talk(found[number - 1].text)
        if number + 1 < len(found):
            following, its = found[number + 1], judged[number + 1]
            if new.topic == "taste" and its.whole["topic:joke"] >= 0.5:  # sarcasm's punch line
                continue
            if _belongs_with(new, turn, sentence, following, its.candidate):
                last += 1
                new = max(
                    new, its.candidate or new, key=lambda c: (c.topic == "health", c.confidence)
                )
        taken, text = last, turn[found[first].start : found[last].end]
        if new.news == "fix" or new.topic == "health" or not _only_points(text):
            yield replace(new, text=text)


def _only_points(text: str) -> bool:
    """It makes sense only in place, as "I'll definitely try some of those" does."""
    return bool(re.search(_POINTS, text)) and sum(weighted_terms(text).values()) < 1.2


def _belongs_with(
    new: Candidate, turn: str, own: Sentence, following: Sentence, its: Candidate | None
) -> bool:
    if its and (its.topic, its.news, new.topic, new.news) == ("taste", "plain") * 2:
        return _is_next_to(turn, own, following)  # a dislike, and what is liked instead
    weaker = min(new, its or new, key=lambda each: each.confidence)
    is_vague = weaker.confidence < 0.4 and len(weaker.text.split()) <= 2 * _FRAGMENT_WORDS
    if its and (is_vague or new.news == its.news == "change"):
        return _is_next_to(turn, own, following)  # one piece of news, told in two breaths
    is_apart = (
        its
        and its.topic != new.topic
        and its.confidence >= 0.7
        and len(its.text.split()) > _FRAGMENT_WORDS
    )
    return not is_apart and _continues(turn, own, following)


def _is_next_to(turn: str, earlier: Sentence, later: Sentence) -> bool:
    is_short = later.end - earlier.start <= LONGEST / 2
    return is_short and not later.is_pasted and not turn[earlier.end : later.start].strip(" ")


def _continues(turn: str, earlier: Sentence, later: Sentence) -> bool:
    """The later cannot be read without the earlier: "Peanuts, every time." or "He loves it."."""
    if not _is_next_to(turn, earlier, later) or earlier.is_question or later.is_question:
        return False
    if is_small_talk(later.text) or re.search(r"(?i)\bthank", later.text):
        return False
    is_a_fragment = len(later.text.split()) <= _FRAGMENT_WORDS
    has_a_subject = re.match(r"(?i)(?:i|im|my|we|our)\b", later.text)
    return bool(re.match(_REFERS_BACK, later.text)) or (is_a_fragment and not has_a_subject)
