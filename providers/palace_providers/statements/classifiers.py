"""The classifiers of sentences and of prompts, for whichever embedding model a palace has."""

import hashlib
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from palace_core import NotAllowedError, Palace, UnavailableError
from palace_core.plugin import Embedder, Floats, make_private_folder, replace_file
from palace_providers.statements.linear import Classifier, Odds

Task = Literal["sentences", "prompts", "pairs"]

FOLDER = Path(__file__).parent
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""Its weights are shipped. Any other model's are fitted to the examples in the background."""
_DEFAULT_FLOOR = 0.35
_MOST_EXAMPLES = 3000
_AT_ONCE = 64
_BY_MODEL: tuple[Task, ...] = ("sentences", "prompts")

_fitted: dict[tuple[Task, int], tuple[Embedder, Classifier]] = {}
"""By the model's `id`, as two stores may give different models one name."""


@dataclass(frozen=True)
class Classified:
    """The odds for some texts, and their vectors."""

    odds: list[Odds]
    vectors: Floats | None
    """None when they were judged by their words alone."""


def classify(
    palace: Palace, task: Task, texts: Sequence[str], *, by_words: bool = False
) -> Classified:
    vectors = None
    if palace.embedder and texts and not by_words:
        with suppress(UnavailableError):
            vectors = palace.embed(texts, as_queries=task == "prompts")
    return Classified(classify_vectors(palace, task, texts, vectors), vectors)


def classify_vectors(
    palace: Palace, task: Task, texts: Sequence[str], vectors: Floats | None
) -> list[Odds]:
    classifier = None if vectors is None else _for_model(palace, task)
    return classifier(texts, vectors) if classifier else shipped(task, "words")(texts)


def comparable(palace: Palace, cosine: float) -> float:
    """As the default model would have given them, so that one set of thresholds serves all."""
    floor = palace.embedder.floor if palace.embedder else _DEFAULT_FLOOR
    return 1 - (1 - cosine) * (1 - _DEFAULT_FLOOR) / max(1 - floor, 0.01)


@cache
def shipped(task: Task, inputs: Literal["words", "vectors"]) -> Classifier:
    return Classifier.load(FOLDER / "weights" / f"{task}-{inputs}.npz")


def examples(name: str) -> list[list[str]]:
    text = (FOLDER / "examples" / f"{name}.tsv").read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines()]


def answers(rows: Sequence[Sequence[str]], labels: Sequence[str]) -> Floats:
    """A row is a label from each group in turn, or an empty field, and then the text."""
    groups = list(dict.fromkeys(label.partition(":")[0] for label in labels))
    given = [set(map(":".join, zip(groups, row, strict=False))) for row in rows]
    return np.array([[label in each for label in labels] for each in given], np.float32)


def fit_to_model(palace: Palace, keep_alive: Callable[[], None]) -> bool:
    """Whether there was anything to fit. Until it is done, texts are judged by their words."""
    missing = [task for task in _BY_MODEL if not _for_model(palace, task)]
    for task in missing:
        rows = examples(task)
        rows = rows[:: math.ceil(len(rows) / _MOST_EXAMPLES)]
        texts, parts = [row[-1] for row in rows], []
        for start in range(0, len(texts), _AT_ONCE):
            keep_alive()
            parts.append(
                palace.embed(texts[start : start + _AT_ONCE], as_queries=task == "prompts")
            )
        base = shipped(task, "vectors")
        classifier = base.fitted(texts, np.vstack(parts), answers(rows, base.labels))
        path = _cached(palace, task)
        make_private_folder(path.parent)
        classifier.save(unfinished := path.with_suffix(".new.npz"))
        replace_file(unfinished, path)
    return bool(missing)


def _for_model(palace: Palace, task: Task) -> Classifier | None:
    if (model := palace.embedder) is None:
        return None
    if model.name == DEFAULT_MODEL:
        return shipped(task, "vectors")
    if (key := (task, id(model))) not in _fitted:
        with suppress(FileNotFoundError, NotAllowedError):  # a remote view reads no files
            _fitted[key] = model, Classifier.load(_cached(palace, task))
    return _fitted[key][1] if key in _fitted else None


def _cached(palace: Palace, task: Task) -> Path:
    """Named after the model and the shipped weights, so that a change to either fits anew."""
    name = hashlib.sha256(shipped(task, "vectors").vector_weights.tobytes())
    name.update(palace.embedder.name.encode() if palace.embedder else b"")
    return palace.home / "classifiers" / f"{task}-{name.hexdigest()[:16]}.npz"
