"""Fits the statements plugin's classifiers to its examples, and prints held-out figures.

Run `python -m scripts.fit_classifiers` after changing the examples or the features.
"""

import json
import random
import re
from collections import Counter

import numpy as np

from palace_core.plugin import query_terms
from palace_providers.models.onnx import OnnxEmbedder
from palace_providers.statements import comparison, words
from palace_providers.statements.classifiers import (
    DEFAULT_MODEL,
    FOLDER,
    answers,
    examples,
    shipped,
)
from palace_providers.statements.linear import Classifier, features
from palace_providers.statements.topics import LABELS, NEEDS, NOT_STATEMENTS, ONE_AT_A_TIME, TOPICS

MODEL = OnnxEmbedder(DEFAULT_MODEL)
HELD_OUT = 8
"""One example in so many is held out for the figures. The weights are then fitted to all."""


def embed(texts):
    vectors = MODEL.embed(texts, as_queries=False)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fit(rows, vectors, labels, least):
    texts = [row[-1] for row in rows]
    counts = Counter(feature for text in texts for feature in features(text))
    known = sorted(feature for feature, count in counts.items() if count >= least)
    vocabulary = {feature: number for number, feature in enumerate(known)}
    blank = Classifier(labels, vocabulary, np.zeros((len(known), len(labels))), np.zeros(0))
    return blank.fitted(texts, vectors, answers(rows, labels), words_too=True)


def fit_and_report(name, rows, inputs, labels, *, least=3, more=lambda rows: []):
    """`inputs(rows)` gives their vectors, and `more(rows)` further examples made from them."""
    tested, rest = rows[::HELD_OUT], [row for n, row in enumerate(rows) if n % HELD_OUT]
    rest, rows = rest + more(rest), rows + more(rows)
    odds = fit(rest, inputs(rest), labels, least)([row[-1] for row in tested], inputs(tested))
    print(f"{name}: {figures(tested, odds, labels)}", flush=True)
    fit(rows, inputs(rows), labels, least).save(FOLDER / "weights" / f"{name}.npz")


def figures(rows, odds, labels):
    group = labels[0].partition(":")[0]
    own = [label for label in labels if label.startswith(group)]
    right = [max(own, key=o.get) == f"{group}:{row[0]}" for row, o in zip(rows, odds, strict=True)]
    said = f"{len(rows)} held out, {np.mean(right):.2f} with the right {group}"
    if group != "topic":
        return said
    kept = np.array([sum(each[f"topic:{topic}"] for topic in TOPICS) >= 0.5 for each in odds])
    truth = np.array([row[0] for row in rows])
    worth = np.isin(truth, TOPICS)
    wrongly = ", ".join(f"{name} {kept[truth == name].mean():.2f}" for name in NOT_STATEMENTS)
    said += f"; precision {worth[kept].mean():.2f}, recall {kept[worth].mean():.2f}"
    return f"{said}; kept of {wrongly}"


def run_on(rows):
    """People who type no punctuation run a sentence on into a question."""
    chance = random.Random(0)
    questions = [row[-1] for row in rows if row[0] == "request" and len(row[-1]) < 50]
    return [
        [*labels, re.sub(r"[,.?!']", "", f"{text} {chance.choice(questions)}".lower())]
        for *labels, text in chance.sample(rows, len(rows) // 10)
    ]


def requests():
    """A short prompt is a request too, unless it also tells of its writer."""
    return [
        ["request", "", "", text]
        for _, text in examples("prompts")
        if len(text.split()) <= 10 and not re.search(r"(?i)^(?:i|im|my|we)\b|, (?:i|im|my)\b", text)
    ]


def count_terms():
    texts = [row[-1] for name in ("sentences", "prompts") for row in examples(name)]
    counts = Counter(term for text in texts for term in query_terms(text))
    common = {term: round(n * 10_000 / len(texts)) for term, n in sorted(counts.items()) if n > 2}
    words.COMMON.write_text(json.dumps(common, separators=(",", ":")) + "\n", encoding="utf-8")


def unrelated(rows):
    """Most pairs in a store have nothing to do with each other, though they look alike."""
    said = [
        row[-1] for row in examples("sentences") if row[0] not in (*ONE_AT_A_TIME, *NOT_STATEMENTS)
    ]
    later = [row[2] for row in rows] + random.Random(0).sample(said, len(rows))
    nearest = np.argsort(-embed(later) @ embed(said).T, axis=1)
    return [
        ["both", said[others[rank]], text]
        for text, others in zip(later, nearest, strict=True)
        for rank in (8, 60)
    ]


def pair_evidence(rows, inputs):
    sides = [[row[side] for row in rows] for side in (1, 2)]
    vectors = [embed(texts) if inputs == "vectors" else None for texts in sides]
    earlier, later = (
        map(comparison.Analysis, texts, shipped("sentences", inputs)(texts, each))
        for texts, each in zip(sides, vectors, strict=True)
    )
    cosines = (vectors[0] * vectors[1]).sum(axis=1) if inputs == "vectors" else [None] * len(rows)
    return comparison.evidence(list(zip(earlier, later, cosines, strict=True)))


def main():
    count_terms()
    for inputs, vectors in (
        ("vectors", lambda rows: embed([row[-1] for row in rows])),
        ("words", lambda rows: np.zeros((len(rows), 0), np.float32)),
    ):
        fit_and_report(
            f"sentences-{inputs}",
            examples("sentences"),
            vectors,
            LABELS,
            more=lambda rows: run_on(rows) + requests(),
        )
        needs = [f"need:{need}" for need in NEEDS]
        fit_and_report(f"prompts-{inputs}", examples("prompts"), vectors, needs, least=2)
        fit_and_report(
            f"pairs-{inputs}",
            examples("pairs"),
            lambda rows, inputs=inputs: pair_evidence(rows, inputs),
            comparison.RELATIONS,
            least=10_000,
            more=unrelated,
        )


if __name__ == "__main__":
    main()
