"""What a prompt needs from memory, and how near a memory is to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from palace_core import Memory, Palace, UnavailableError
from palace_providers.statements.classifiers import classify, comparable
from palace_providers.statements.topics import NEEDS
from palace_providers.statements.words import in_common, weighted_terms

_READ = 2000
_ENOUGH_WORDS = 4.0
"""So many rare words in common count in full, however long the prompt."""


class Prompt:
    def __init__(self, palace: Palace, text: str) -> None:
        self._palace = palace
        self.text = text[:_READ]
        self.terms = weighted_terms(self.text)
        model = palace.embedder
        is_understood = model is not None and model.coverage(self.text) >= 0.8
        found = classify(palace, "prompts", [self.text], by_words=not is_understood)
        self.vector = None if found.vectors is None else found.vectors[0]
        self.needs = {need: found.odds[0][f"need:{need}"] for need in NEEDS}
        """How likely it is to be each kind of prompt."""

    def odds(self, *needs: str) -> float:
        return sum(self.needs[need] for need in needs)

    def expected(self, by_need: Mapping[str, float], otherwise: float = 0) -> float:
        """The value for its kind, or between those of the kinds that it may be."""
        return sum(odds * by_need.get(need, otherwise) for need, odds in self.needs.items())

    def overlap(self, text: str) -> float:
        """How much of its wording is in the text, from 0 to 1."""
        wanted = min(max(sum(self.terms.values()), 0.6), _ENOUGH_WORDS)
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
