"""The classifiers of sentences and of prompts, for whichever embedding model a palace has."""

import hashlib
import math
import re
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
from palace_providers.statements.words import is_foreign, knows_other_languages, may_be_foreign

Task = Literal["sentences", "prompts", "pairs", "requests"]
Inputs = Literal["words", "vectors", "multilingual", "foreign"]
"""English by words alone, with the default model or the multilingual one, and other languages."""

FOLDER = Path(__file__).parent
MODELS: dict[Inputs, str] = {
    "vectors": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
"""Their weights are shipped. Any other model's are fitted to the examples in the background."""
_DEFAULT_FLOOR = 0.35
_MOST_EXAMPLES = 3000
_AT_ONCE = 64
_BY_MODEL: tuple[tuple[Task, Inputs], ...] = (
    ("sentences", "vectors"),
    ("prompts", "vectors"),
    ("sentences", "foreign"),
    ("prompts", "foreign"),
    ("requests", "foreign"),
)
_FOREIGN_COUNTS = 3
"""There are far fewer examples in other languages, so each counts so many times."""

_fitted: dict[tuple[Task, Inputs, int], tuple[Embedder, Classifier]] = {}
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
    if vectors is None:
        return shipped(task, "words")(texts)
    foreign = _for_model(palace, task, "foreign")
    english = _for_model(palace, task, "vectors")
    odds = english(texts, vectors) if english else shipped(task, "words")(texts)
    if foreign and (rows := [n for n, text in enumerate(texts) if may_be_foreign(text)]):
        for row, each in zip(rows, foreign([texts[n] for n in rows], vectors[rows]), strict=True):
            odds[row] = each
    return odds


def is_multilingual(palace: Palace) -> bool:
    """Its model knows other languages, and has been fitted to them."""
    return _for_model(palace, "requests", "foreign") is not None


def classify_requests(palace: Palace, texts: Sequence[str]) -> list[Odds] | None:
    """Whether each asks for something to be forgotten. None if there is no telling."""
    with suppress(UnavailableError):
        if texts and (classifier := _for_model(palace, "requests", "foreign")):
            return classifier(texts, palace.embed(texts))
    return None


def comparable(palace: Palace, cosine: float) -> float:
    """As the default model would have given them, so that one set of thresholds serves all."""
    return on_the_default_scale(
        cosine, palace.embedder.floor if palace.embedder else _DEFAULT_FLOOR
    )


def on_the_default_scale(cosine: float, floor: float) -> float:
    return 1 - (1 - cosine) * (1 - _DEFAULT_FLOOR) / max(1 - floor, 0.01)


@cache
def shipped(task: Task, inputs: Inputs) -> Classifier:
    return Classifier.load(FOLDER / "weights" / f"{task}-{inputs}.npz")


def examples(name: str) -> list[list[str]]:
    text = (FOLDER / "examples" / f"{name}.tsv").read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines()]


def examples_in_any_language(task: Task) -> list[list[str]]:
    """The English ones count by their vectors alone, and `as_read` takes away their words."""
    requests = examples("requests-foreign")
    if task == "requests":
        others = [*examples("sentences-foreign"), *examples("prompts-foreign")]
        others += [row for row in examples("sentences")[::5] if "forget" not in row[-1].lower()]
        return requests * _FOREIGN_COUNTS + [["no", row[-1]] for row in others]
    foreign = examples(f"{task}-foreign")
    if task == "sentences":
        foreign += [["request", "", "", text] for kind, text in requests[::3] if kind != "no"]
    # Among the English ones, a sentence in another language stands for something pasted.
    return foreign * _FOREIGN_COUNTS + [row for row in examples(task) if not is_foreign(row[-1])]


def as_read(text: str) -> str:
    """An example, as the classifiers for other languages may learn from it."""
    # Half lose their question mark, so that a question is known without one.
    return (
        text if may_be_foreign(text) else re.sub(r"\D+" if len(text) % 2 else r"[^\d?]+", " ", text)
    )


def answers(rows: Sequence[Sequence[str]], labels: Sequence[str]) -> Floats:
    """A row is a label from each group in turn, or an empty field, and then the text."""
    groups = list(dict.fromkeys(label.partition(":")[0] for label in labels))
    given = [set(map(":".join, zip(groups, row, strict=False))) for row in rows]
    return np.array([[label in each for label in labels] for each in given], np.float32)


def fit_to_model(palace: Palace, keep_alive: Callable[[], None]) -> bool:
    """Whether there was anything to fit. Until it is done, texts are judged by their words."""
    wanted = [
        each for each in _BY_MODEL if each[1] != "foreign" or knows_other_languages(palace.embedder)
    ]
    missing = [each for each in wanted if not _for_model(palace, *each)]
    vectors: dict[tuple[str, bool], Floats] = {}
    for task, inputs in missing:
        rows = examples_in_any_language(task) if inputs == "foreign" else examples(task)
        rows, as_queries = rows[:: math.ceil(len(rows) / _MOST_EXAMPLES)], task == "prompts"
        texts = [row[-1] for row in rows]
        new = [text for text in dict.fromkeys(texts) if (text, as_queries) not in vectors]
        for part in (new[start : start + _AT_ONCE] for start in range(0, len(new), _AT_ONCE)):
            keep_alive()
            made = palace.embed(part, as_queries=as_queries)
            vectors |= {(text, as_queries): row for text, row in zip(part, made, strict=True)}
        base = shipped(task, inputs)
        classifier = base.fitted(
            [*map(as_read, texts)] if inputs == "foreign" else texts,
            np.array([vectors[text, as_queries] for text in texts]),
            answers(rows, base.labels),
        )
        path = _cached(palace, task, inputs)
        make_private_folder(path.parent)
        classifier.save(unfinished := path.with_suffix(".new.npz"))
        replace_file(unfinished, path)
    return bool(missing)


def _for_model(palace: Palace, task: Task, inputs: Inputs) -> Classifier | None:
    """`inputs` is "vectors" for English, or "foreign"."""
    if (model := palace.embedder) is None or (
        inputs == "foreign" and not knows_other_languages(model)
    ):
        return None
    for own, name in MODELS.items():
        if model.name == name and (inputs, own) != ("foreign", "vectors"):
            return shipped(task, "foreign" if inputs == "foreign" else own)
    if (key := (task, inputs, id(model))) not in _fitted:
        with suppress(FileNotFoundError, NotAllowedError):  # a remote view reads no files
            _fitted[key] = model, Classifier.load(_cached(palace, task, inputs))
    return _fitted[key][1] if key in _fitted else None


def _cached(palace: Palace, task: Task, inputs: Inputs) -> Path:
    """Named after the model and the shipped weights, so that a change to either fits anew."""
    name = hashlib.sha256(shipped(task, inputs).vector_weights.tobytes())
    name.update(palace.embedder.name.encode() if palace.embedder else b"")
    return palace.home / "classifiers" / f"{task}-{name.hexdigest()[:16]}.npz"
