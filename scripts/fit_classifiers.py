"""Fits the statements plugin's classifiers to its examples, and prints held-out figures.

Run `python -m scripts.fit_classifiers` after changing the examples or the features.
Name some of "vectors", "words", "multilingual" and "foreign" after it to fit only those.
"""

import json
import random
import re
import sys
from collections import Counter
from functools import cache, partial

import numpy as np

from palace_core.plugin import query_terms
from palace_providers.models.onnx import OnnxEmbedder
from palace_providers.statements import comparison, words
from palace_providers.statements.classifiers import (
    FOLDER,
    MODELS,
    answers,
    as_read,
    examples,
    examples_in_any_language,
    on_the_default_scale,
    shipped,
)
from palace_providers.statements.linear import Classifier, features
from palace_providers.statements.topics import LABELS, NEEDS, NOT_STATEMENTS, ONE_AT_A_TIME, TOPICS

HELD_OUT = 8
"""One example in so many is held out for the figures. The weights are then fitted to all."""


@cache
def model(inputs):
    return OnnxEmbedder(MODELS.get(inputs, MODELS["vectors"]))


@cache
def vector(inputs, text):
    (made,) = model(inputs).embed([text], as_queries=False)
    return made / np.linalg.norm(made)


def embed(inputs, texts):
    return np.array([vector("multilingual" if inputs == "foreign" else inputs, t) for t in texts])


def vectors_of(inputs, rows):
    if inputs == "words":
        return np.zeros((len(rows), 0), np.float32)
    return embed(inputs, [row[-1] for row in rows])


def fit(rows, vectors, labels, least, is_english):
    texts = [row[-1] if is_english else as_read(row[-1]) for row in rows]
    counted = texts if is_english else set(texts)
    counts = Counter(feature for text in counted for feature in features(text, is_english))
    known = sorted(feature for feature, count in counts.items() if count >= least)
    vocabulary = {feature: number for number, feature in enumerate(known)}
    weights = np.zeros((len(known), len(labels)))
    blank = Classifier(labels, vocabulary, weights, np.zeros(0), is_english)
    return blank.fitted(texts, vectors, answers(rows, labels), words_too=True)


def fit_and_report(name, rows, inputs, labels, *, least=3, more=lambda rows: []):
    """`inputs(rows)` gives their vectors, and `more(rows)` further examples made from them."""
    is_english = not name.endswith("foreign")
    tested, rest = rows[::HELD_OUT], [row for n, row in enumerate(rows) if n % HELD_OUT]
    if not (is_english or name.startswith("pairs")):
        held = sorted({row[-1] for row in rows if words.is_foreign(row[-1])})[::HELD_OUT]
        tested = list({row[-1]: row for row in rows if row[-1] in held}.values())
        rest = [row for row in rows if row[-1] not in held]
    rest, rows = rest + more(rest), rows + more(rows)
    classifier = fit(rest, inputs(rest), labels, least, is_english)
    odds = classifier([row[-1] for row in tested], inputs(tested))
    print(f"{name}: {figures(tested, odds, labels)}", flush=True)
    fit(rows, inputs(rows), labels, least, is_english).save(FOLDER / "weights" / f"{name}.npz")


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
    others = [name for name in NOT_STATEMENTS if name in truth]
    wrongly = ", ".join(f"{name} {kept[truth == name].mean():.2f}" for name in others)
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


def count_terms(path, names):
    texts = [row[-1] for name in names for row in examples(name)]
    counts = Counter(term for text in texts for term in query_terms(text))
    common = {term: round(n * 10_000 / len(texts)) for term, n in sorted(counts.items()) if n > 2}
    saved = json.dumps(common, separators=(",", ":"), ensure_ascii=False)
    path.write_text(saved + "\n", encoding="utf-8")


def unrelated(inputs, rows):
    """Most pairs in a store have nothing to do with each other, though they look alike."""
    said = [
        row[-1] for row in examples("sentences") if row[0] not in (*ONE_AT_A_TIME, *NOT_STATEMENTS)
    ]
    later = [row[2] for row in rows] + random.Random(0).sample(said, len(rows))
    nearest = np.argsort(-embed(inputs, later) @ embed(inputs, said).T, axis=1)
    return [
        ["both", said[others[rank]], text]
        for text, others in zip(later, nearest, strict=True)
        for rank in (8, 60)
    ]


def pair_evidence(inputs, rows):
    sides = [[row[side] for row in rows] for side in (1, 2)]
    vectors = [None if inputs == "words" else embed(inputs, texts) for texts in sides]
    cosines = [None] * len(rows) if inputs == "words" else (vectors[0] * vectors[1]).sum(axis=1)
    read = [[*map(as_read, texts)] for texts in sides] if inputs == "foreign" else sides
    if inputs == "foreign":  # two languages have no word in common
        sides[0] = [text if n % 3 else read[0][n] for n, text in enumerate(sides[0])]
        cosines = [on_the_default_scale(cosine, model("multilingual").floor) for cosine in cosines]
    earlier, later = (
        map(comparison.Analysis, texts, shipped("sentences", inputs)(seen, each))
        for texts, seen, each in zip(sides, read, vectors, strict=True)
    )
    return comparison.evidence(list(zip(earlier, later, cosines, strict=True)))


def main(kinds):
    if "words" in kinds:
        count_terms(words.COMMON, ("sentences", "prompts"))
    count_terms(
        words.COMMON_ELSEWHERE, [f"{n}-foreign" for n in ("sentences", "prompts", "requests")]
    )
    for inputs in kinds:
        rows = examples_in_any_language if inputs == "foreign" else examples
        vectors = partial(vectors_of, inputs)
        fit_and_report(
            f"sentences-{inputs}",
            rows("sentences"),
            vectors,
            LABELS,
            more=lambda rows: run_on([r for r in rows if not words.is_foreign(r[-1])]) + requests(),
        )
        needs = [f"need:{need}" for need in NEEDS]
        fit_and_report(f"prompts-{inputs}", rows("prompts"), vectors, needs, least=2)
        if inputs == "foreign":
            labels = ["forget:no", "forget:that", "forget:named"]
            fit_and_report("requests-foreign", rows("requests"), vectors, labels, least=2)
        if inputs != "multilingual":  # whose cosines are put on the default model's scale
            fit_and_report(
                f"pairs-{inputs}",
                examples("pairs"),
                partial(pair_evidence, inputs),
                comparison.RELATIONS,
                least=10_000,
                more=partial(unrelated, inputs),
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["vectors", "words", "multilingual", "foreign"])
