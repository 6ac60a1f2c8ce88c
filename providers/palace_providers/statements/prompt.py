"""What a prompt needs from memory, and how near a memory is to it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from palace_core import Memory, Palace, UnavailableError
from palace_providers.statements.classifiers import classify, comparable
from palace_providers.statements.topics import NEEDS, outside_projects
from palace_providers.statements.words import in_common, weighted_terms

_READ = 2000
_LONG = 250
_ADVICE_MATTERS = 5
"""Advice that ignores an aversion costs more than a few lines beside a general question."""
_ENOUGH_WORDS = 4.0
"""So many rare words in common count in full, or of a long prompt a seventh of its own."""

Scored = tuple[Memory, float]


class Prompt:
    """A prompt, classified by what it needs, against which memories are measured."""

    def __init__(self, palace: Palace, text: str) -> None:
        self._palace = palace
        self._is_at_work = outside_projects(palace.scope) != palace.scope
        self.text = text[:_READ]
        self.terms = weighted_terms(self.text)
        model = palace.embedder
        is_understood = model is not None and model.coverage(self.text) >= 0.8
        found = classify(palace, "prompts", [self.text], by_words=not is_understood)
        self.vector = None if found.vectors is None else found.vectors[0]
        odds = {need: found.odds[0][f"need:{need}"] for need in NEEDS}
        odds["advice"] *= 1 if self._is_at_work else _ADVICE_MATTERS
        self.needs = {need: each / sum(odds.values()) for need, each in odds.items()}
        """How likely it is to be each kind of prompt."""

    @property
    def is_a_task(self) -> bool:
        """It asks for work to be done, and not for something that was said."""
        is_long = len(self.text) > _LONG or "\n" in self.text
        return self.odds("work", "followup", "general") > 0.6 or (self._is_at_work and is_long)

    @property
    def is_brief(self) -> bool:
        """It has so few words that a memory with them all is what it asks for."""
        return len(self.terms) <= 4

    def odds(self, *needs: str) -> float:
        return sum(self.needs[need] for need in needs)

    def expected(self, by_need: Mapping[str, float], otherwise: float = 0) -> float:
        """The value for its kind, or between those of the kinds that it may be."""
        value = sum(odds * by_need.get(need, otherwise) for need, odds in self.needs.items())
        for_work = by_need.get("work", otherwise)
        if self.odds("work") >= 0.8:
            return for_work
        return max(value, for_work) if self.is_a_task else value

    def overlap(self, text: str) -> float:
        """How much of its wording is in the text, from 0 to 1."""
        total = sum(self.terms.values())
        wanted = max(min(total, _ENOUGH_WORDS), total / 7, 0.6)
        return min(in_common(self.terms, weighted_terms(text)) / wanted, 1)

    def nearness(self, memory: Memory, cosine: float | None) -> float:
        """About a cosine of the default model: 0.2 is loosely related, and 0.6 the same subject."""
        overlap = self.overlap(memory.keyword_text[: 2 * _READ])
        if cosine is None or self.vector is None:
            return 0.3 + 0.75 * overlap if overlap > 0.1 else 0
        return comparable(self._palace, cosine) + 0.25 * overlap

    def measure(self, memories: Sequence[Memory]) -> dict[Memory, float]:
        cosines: list[float | None] = [None] * len(memories)
        if self.vector is not None and memories:
            with suppress(UnavailableError):
                cosines = (self._palace.embed(memories) @ self.vector).tolist()
        return {m: self.nearness(m, cosine) for m, cosine in zip(memories, cosines, strict=True)}
