"""Judges whether a later statement outdates an earlier one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from palace_core.plugin import Floats
from palace_providers.statements.classifiers import shipped
from palace_providers.statements.linear import Odds
from palace_providers.statements.topics import TOPICS
from palace_providers.statements.words import in_common, share, weighted_terms

RELATIONS = ("relation:replaces", "relation:partly", "relation:both")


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


Pair = tuple[Analysis, Analysis, float | None]
"""The earlier statement, the later one, and their cosine if there is a model."""


def relations(pairs: Sequence[Pair]) -> list[Odds]:
    classifier = shipped("pairs", "words" if pairs[0][2] is None else "vectors")
    return classifier([later.text for _, later, _ in pairs], evidence(pairs))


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
