"""A linear classifier of short texts, over their words and their vectors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from palace_core.plugin import Floats

Odds = Mapping[str, float]
"""By label, its probability among the labels of its group."""

_TOKEN = re.compile(r"[\u3040-\ud7af]|[^\W\d\u3040-\ud7af]+|\d+|[?$£€%:/`=(){}]")
_SHAPES = (
    r"(?i)\b(?:i|im|ive|me)\b",
    r"(?i)\b(?:my|mine|our)\b",
    r"(?i)\b(?:we|us)\b",
    r"(?i)\b(?:you|your|u)\b",
    r"(?i)^\W*(?:\w+, )?(?:that|this|it|those|these|they)(?:['’]?s)?\b",
    r"(?i)^\W*(?:\w+, )?(?:wh\w+|how|can|could|would|should|do|does|is|are)\b",
    r"\?\W*$",
    r"!\W*$",
    r"^[A-Z].*[.!?]$",
    r"\d",
    r"(?i)\b(?:used to|no longer|any ?more|these days|lately|instead|finally|finished|done)\b",
    r"`|\w_\w|\w\(\)",
    r"[a-z,] [A-Z][a-z]",
    r"^(?:\S+ ){0,3}\S+$",
)
_SHAPES_IN_ANY_LANGUAGE = (r"[?？؟]\W*$", r"\d")


def features(text: str, is_english: bool = True) -> set[str]:
    """Words, pairs of words, and the beginnings and endings that survive a typo."""
    tokens = _TOKEN.findall(re.sub("['’]", "" if is_english else " ", text.lower()))
    words = ["0" if token.isdigit() else token for token in tokens]
    return {
        *words,
        *map(" ".join, pairwise(["<", *words, ">"])),
        *(f"-{word[-2:]}" for word in words if len(word) > 4),
        *(f"{word[:5]}-" for word in words if len(word) > 5),
        *(f"{word[:4]}-" for word in words if len(word) > 4 and not is_english),
    }


def _scale(features: int) -> float:
    """What each counts for. A telling word tells as much in a long sentence, or nearly."""
    return float(max(features, 1) ** -0.25)


@dataclass(frozen=True)
class Classifier:
    """Labels are named "group:label". A text gets one label from each group."""

    labels: Sequence[str]
    vocabulary: Mapping[str, int]
    word_weights: Floats
    """A row for each feature in the vocabulary."""
    vector_weights: Floats
    """A row for each number of a vector, then for each shape, and a last one for the bias."""
    is_english: bool = True

    def __call__(self, texts: Sequence[str], vectors: Floats | None = None) -> list[Odds]:
        inputs = self._with_shapes(texts, vectors)
        rows = self.probabilities(self.from_words(texts), inputs).tolist()
        return [dict(zip(self.labels, row, strict=True)) for row in rows]

    def _with_shapes(self, texts: Sequence[str], vectors: Floats | None) -> Floats:
        """A vector says what a text is about, and little of who says it or how."""
        wanted = _SHAPES if self.is_english else _SHAPES_IN_ANY_LANGUAGE
        found = [bool(re.search(shape, text)) / 3 for text in texts for shape in wanted]
        shapes = np.array(found, np.float32).reshape(len(texts), len(wanted))
        return shapes if vectors is None else np.hstack([vectors, shapes])

    def from_words(self, texts: Sequence[str]) -> Floats:
        scores = np.zeros((len(texts), len(self.labels)), np.float32)
        for score, text in zip(scores, texts, strict=True):
            if rows := self.rows_of(text):
                score += self.word_weights[rows].sum(axis=0) * _scale(len(rows))
        return scores

    def rows_of(self, text: str) -> list[int]:
        known = features(text, self.is_english) & self.vocabulary.keys()
        return sorted(self.vocabulary[each] for each in known)

    def probabilities(self, from_words: Floats, vectors: Floats) -> Floats:
        scores = from_words + vectors @ self.vector_weights[:-1] + self.vector_weights[-1]
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares: Floats = powers / (powers @ self.same_group)
        return shares

    @cached_property
    def same_group(self) -> Floats:
        groups = np.array([label.partition(":")[0] for label in self.labels])
        same: Floats = (groups[:, None] == groups).astype(np.float32)
        return same

    def fitted(
        self, texts: Sequence[str], vectors: Floats, answers: Floats, *, words_too: bool = False
    ) -> Classifier:
        """With weights for these vectors. `answers` has a 1 for each right label of each text."""
        # Models differ in where their vectors lie and how far apart, which must not matter.
        spread = float(np.linalg.norm(vectors - vectors.mean(axis=0))) / len(vectors) ** 0.5 or 1
        inputs = self._with_shapes(texts, vectors / np.float32(spread))
        centre = inputs.mean(axis=0)
        inputs = np.hstack([inputs - centre, np.ones((len(texts), 1), np.float32)])
        weights = np.zeros((inputs.shape[1], len(self.labels)), np.float32)
        new = replace(self, word_weights=self.word_weights.astype("f4"), vector_weights=weights)
        words = _Sparse([self.rows_of(text) for text in texts], len(self.vocabulary))
        from_words, is_labelled = words.times(new.word_weights), answers @ self.same_group
        optimisers = _Adam(weights), _Adam(new.word_weights)
        for _ in range(_STEPS):
            errors = (new.probabilities(from_words, inputs[:, :-1]) - answers) * is_labelled
            optimisers[0].step(inputs.T @ errors)
            if words_too:
                optimisers[1].step(words.transposed_times(errors))
                from_words = words.times(new.word_weights)
        weights[-1] -= centre @ weights[:-1]
        weights[: vectors.shape[1]] /= spread
        return new

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            labels=np.array(self.labels),
            vocabulary=np.frombuffer("\n".join(self.vocabulary).encode(), np.uint8),
            word_weights=np.rint(self.word_weights * _PRECISION).clip(-127, 127).astype(np.int8),
            vector_weights=self.vector_weights,
            is_english=self.is_english,
        )

    @classmethod
    def load(cls, path: Path) -> Classifier:
        with np.load(path) as saved:
            names = saved["vocabulary"].tobytes().decode().split("\n")
            return cls(
                saved["labels"].tolist(),
                dict(zip(names, range(len(names)), strict=True)),
                saved["word_weights"] / np.float32(_PRECISION),
                saved["vector_weights"],
                bool(saved.get("is_english", True)),
            )


_STEPS = 100
_PENALTY = 0.3
_PRECISION = 12
"""Word weights are saved in twelfths, which loses nothing that shows and packs well."""


class _Adam:
    """Gradient descent with momentum, and a penalty on large weights."""

    def __init__(self, weights: Floats) -> None:
        self._weights, self._steps = weights, 0
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: Floats) -> None:
        gradient = gradient + _PENALTY * self._weights
        self._steps += 1
        self._mean += 0.15 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        size = np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-6
        self._weights -= 0.4 * (1 - self._steps / _STEPS) * self._mean / size


class _Sparse:
    """Which features each text has, as a matrix."""

    def __init__(self, rows: list[list[int]], width: int) -> None:
        lengths = np.array([len(row) for row in rows])
        self._shape = len(rows), width
        self._rows = np.repeat(np.arange(len(rows)), lengths)
        self._columns = np.concatenate(rows).astype(np.intp)
        self._scale = np.array([*map(_scale, lengths)])[:, None]

    def times(self, matrix: Floats) -> Floats:
        sums = [np.bincount(self._rows, each[self._columns], self._shape[0]) for each in matrix.T]
        return np.asarray(np.transpose(sums) * self._scale, np.float32)

    def transposed_times(self, matrix: Floats) -> Floats:
        scaled = (matrix * self._scale).T
        sums = [np.bincount(self._columns, each[self._rows], self._shape[1]) for each in scaled]
        return np.asarray(np.transpose(sums), np.float32)
