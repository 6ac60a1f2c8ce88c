"""Judges whether a later statement outdates an earlier one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from palace_core.plugin import Floats
from palace_providers.statements.classifiers import shipped
from palace_providers.statements.linear import Odds
from palace_providers.statements.topics import ONE_AT_A_TIME, PERSONAL, TOPICS
from palace_providers.statements.words import (
    A_NAME,
    A_TELLING_WORD,
    in_common,
    is_foreign,
    share,
    weighted_terms,
)

RELATIONS = ("relation:replaces", "relation:partly", "relation:both")
_SAME_THING = 0.5
"""A cosine that stands for a word in common, which two languages or inflections may hide."""
_NUMBERED = r"((?:[a-z]+ ){1,3})(\S*\d\S*) (?:is|are|has|have|was|were)\b"
_JOINT = r"(?i)[,;&]|[.!]\s|\b(?:and|but|plus|with)\b"
_MAY_END = ("health", "people")
"""A recovery or a death is often told in few words."""
_FEW_AT_A_TIME = ("diet", "money", "belongings")


@dataclass(frozen=True)
class Analysis:
    """What is compared of a statement."""

    text: str
    odds: Odds

    @cached_property
    def terms(self) -> dict[str, float]:
        return weighted_terms(self.text)

    @cached_property
    def topics(self) -> Floats:
        odds = np.array([self.odds[f"topic:{topic}"] for topic in TOPICS], np.float32)
        shares: Floats = odds / odds.sum()
        return shares

    @property
    def topic(self) -> str:
        return TOPICS[int(self.topics.argmax())]

    @cached_property
    def facts(self) -> dict[str, str]:
        """If it has several clauses, those that tell a personal fact, each with its topic."""
        clauses = list(filter(None, map(str.strip, re.split(_JOINT, self.text))))
        if len(clauses) < 2 or is_foreign(self.text):
            return {}
        return {
            clause: topic
            for clause, odds in zip(clauses, shipped("sentences", "words")(clauses), strict=True)
            for topic in PERSONAL
            if odds[f"topic:{topic}"] >= 0.5
        }


Pair = tuple[Analysis, Analysis, float | None]
"""The earlier statement, the later one, and their cosine if there is a model."""


def outdating(pairs: Sequence[Pair]) -> list[tuple[float, float]]:
    """How likely the later is to replace the earlier, and to outdate at least a part of it."""
    texts, shown = [later.text for _, later, _ in pairs], evidence(pairs)
    judged = shipped("pairs", "words" if pairs[0][2] is None else "vectors")(texts, shown)
    for row, (old, new, cosine) in enumerate(pairs):
        if cosine is not None and _are_foreign(old, new):
            (judged[row],) = shipped("pairs", "foreign")([new.text], shown[row : row + 1])
    checked = (_checked(*pair, odds) for pair, odds in zip(pairs, judged, strict=True))
    return [
        (0 if replaces and _says_more(old, new) else replaces, updates)
        for (old, new, _), (replaces, updates) in zip(pairs, checked, strict=True)
    ]


def _says_more(old: Analysis, new: Analysis) -> bool:
    """As "I live in Leeds and I'm a vegetarian" does than a move, which must not take the rest."""
    return any(
        topic != new.topic and in_common(weighted_terms(clause), new.terms) < A_TELLING_WORD
        for clause, topic in old.facts.items()
    )


def _checked(old: Analysis, new: Analysis, cosine: float | None, odds: Odds) -> tuple[float, float]:
    """Likeness alone outdates nothing: two facts that both hold can be very alike."""
    if _are_numbered_apart(old.text, new.text):
        return 0, 0
    is_news = new.odds["news:plain"] < 0.5
    is_same_topic = old.topic == new.topic
    of_the_user = min(old.odds["about:user"], new.odds["about:user"]) > 0.5
    is_of_a_partner = old.topic == "partner" and new.odds["about:user"] > 0.5
    names_it = in_common(old.terms, new.terms) >= A_TELLING_WORD
    names_it |= _are_foreign(old, new) and (cosine or 0) >= _SAME_THING
    replaces, updates = odds["relation:replaces"], 1 - odds["relation:both"]
    if is_same_topic and old.topic in ONE_AT_A_TIME and (of_the_user or is_of_a_partner):
        # A new boss leaves the employer as it was, so news of work is never sure to replace.
        return min(replaces, 0.7 if old.topic == "work" else 1) * is_news, max(updates, is_news / 2)
    if is_news and names_it:
        is_one_task = is_same_topic and old.topic == "task" and not re.search(r",| and ", old.text)
        if is_one_task and new.odds["news:end"] > 0.7 and share(new.terms, old.terms) > 0.5:
            replaces = max(replaces, 0.5)
        replaces *= not (old.topic == "task" and _differ_in_a_qualifier(old, new))
        has_its_name = any(w >= A_NAME for term, w in old.terms.items() if term in new.terms)
        is_near = has_its_name or (is_same_topic and share(new.terms, old.terms) > 0.2)
        is_over = is_same_topic and old.topic in _MAY_END and new.odds["news:end"] > 0.8
        return replaces, max(updates, 0.35 * is_near, 0.4 * is_over)
    if is_news and float(np.sqrt(old.topics * new.topics).sum()) > 0.5:
        return 0, max(
            updates, 0.3 * (is_same_topic and of_the_user and old.topic in _FEW_AT_A_TIME)
        )
    is_restated = min(share(old.terms, new.terms), share(new.terms, old.terms)) > 0.25
    is_restated |= _are_foreign(old, new) and is_same_topic and (cosine or 0) >= _SAME_THING
    return 0, updates * (names_it and is_restated)


def _are_foreign(old: Analysis, new: Analysis) -> bool:
    return is_foreign(old.text) or is_foreign(new.text)


def _are_numbered_apart(old: str, new: str) -> bool:
    """As "Ticket 12 is closed" and "Ticket 13 is closed" are. Later in a sentence it is a value."""
    one, other = (re.match(_NUMBERED, text.lower()) for text in (old, new))
    return bool(one and other and one[1] == other[1] and one[2] != other[2])


def _differ_in_a_qualifier(old: Analysis, new: Analysis) -> bool:
    """As the car insurance and the home insurance do."""

    def qualified(own: Analysis, other: Analysis) -> set[str]:
        pairs = pairwise(own.terms)
        return {
            term for before, term in pairs if before not in other.terms and own.terms[before] > 0.15
        }

    shared = [term for term in old.terms if term in new.terms]
    return bool(qualified(old, new) & qualified(new, old) & set(shared[1:]))


def evidence(pairs: Sequence[Pair]) -> Floats:
    return np.array([_evidence(*pair) for pair in pairs], np.float32)


def _evidence(old: Analysis, new: Analysis, cosine: float | None) -> list[float]:
    shared = [weight for term, weight in old.terms.items() if term in new.terms]
    likeness = [
        2 * (cosine or 0),
        share(old.terms, new.terms),
        share(new.terms, old.terms),
        max(shared, default=0),
        min(in_common(old.terms, new.terms), 3) / 3,
        float(np.sqrt(old.topics * new.topics).sum()),
    ]
    is_news = 1 - new.odds["news:plain"]
    of_one_person = 1 - abs(old.odds["about:other"] - new.odds["about:other"])
    same_topic = np.sqrt(old.topics * new.topics) * of_one_person
    figures = [set(re.findall(r"\d+", each.text)) for each in (old, new)]
    return [
        *likeness,
        *(is_news * each for each in likeness),
        *(old.odds["topic:task"] * each for each in likeness),
        *(old.odds["topic:taste"] * each for each in likeness),
        *same_topic,
        *(is_news * same_topic),
        *(new.odds[f"news:{news}"] for news in ("change", "end", "fix")),
        1 - old.odds["news:plain"],
        old.odds["news:end"],
        of_one_person,
        all(figures) and figures[0] != figures[1],
        # It may say several things, of which only one has changed.
        min(len(re.findall(r"\band\b|[;&]", old.text)), 2) / 2,
        min(old.text.count(","), 3) / 3,
        min(sum(old.terms.values()) - sum(shared), 6) / 6,
        1 - float(old.topics.max()),
    ]
