"""Palace's evidence recall, and what each ranking signal adds to it. Vectors are cached."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.measuring import evidence_recall
from benchmarks.palaces import cached_vectors, embedding_by
from benchmarks.peers.systems import JobError
from palace_core import Hit
from palace_core.recall.signals import SIGNALS
from palace_providers.evaluation.scoring import History, stored

ALL_SIGNALS = "all"
_REORDERED = 50
Answer = tuple[list[tuple[Hit, set[str]]], set[str]]
"""The hits with their labels, and the evidence."""


def embed_all(sets: Mapping[str, Sequence[History]]) -> None:
    for histories in sets.values():
        for history in histories:
            with stored(history, **embedding_by(cached_vectors())):
                pass


def recall_of(histories: Sequence[History], **options: Any) -> dict[str, float]:
    """`options` are those of `Palace.recall`."""
    answers = [
        ([labels for _, labels in hits], evidence)
        for hits, evidence in _answers(histories, k=10, **options)
    ]
    return {f"at_{k}": evidence_recall(answers, k) for k in (5, 10)}


def ablation(histories: Sequence[History]) -> dict[str, float]:
    """Recall@10 with all signals, and with each one's part taken out of the best hits' scores."""
    answers = list(_answers(histories, k=_REORDERED))
    names = {signal.name for signal in SIGNALS}
    names |= {name for hits, _ in answers for hit, _ in hits for name in hit.why}

    def without(name: str) -> Iterator[tuple[list[set[str]], set[str]]]:
        for hits, evidence in answers:
            reordered = sorted(hits, key=lambda each: each[0].why.get(name, 0) - each[0].score)
            yield [labels for _, labels in reordered], evidence

    return {name: evidence_recall(without(name), 10) for name in (ALL_SIGNALS, *sorted(names))}


def _answers(histories: Sequence[History], **options: Any) -> Iterator[Answer]:
    for history in histories:
        with stored(history, **embedding_by(cached_vectors())) as (palace, labels):
            for question in history.questions:
                if question.evidence:
                    if (hits := palace.recall(question.text, **options)) and hits.notes:
                        raise JobError(f"Recall did not work in full: {hits.notes}")
                    yield [(hit, labels[hit.memory.id]) for hit in hits], set(question.evidence)
