"""Measures recall on a labelled set: one history a line, each stored in a palace of its own."""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from palace_core import InvalidInputError, Palace
from palace_core.plugin import decode
from palace_providers.evaluation import locomo

DEPTH = 10


class _Labelled(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class LabelledMemory(_Labelled):
    id: str
    text: str
    speaker: str | None = None
    session: str | None = None
    at: str | None = None


class LabelledQuestion(_Labelled):
    text: str
    kind: str | None = None
    evidence: list[str] = []


class History(_Labelled):
    memories: list[LabelledMemory]
    questions: list[LabelledQuestion]


@dataclass(frozen=True)
class Figures:
    questions: int
    recall_at_5: float
    recall_at_10: float
    """The share of a question's evidence in the top hits, averaged over questions."""
    mrr: float
    """The mean of 1 / rank of the first evidence, or 0 if none is in the top 10."""
    p50_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Evaluation:
    overall: Figures
    by_kind: dict[str, Figures]
    unanswerable: int
    """Questions with no evidence, which are left out of the figures."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def read_histories(path: Path) -> list[History]:
    """One history a line, or LoCoMo's own file, which is one JSON list."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if text.lstrip().startswith("["):
        return _read_locomo(path, text)
    histories = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            histories += [History.model_validate(json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"{path}, line {number}: {_problem(error)}. Each line must be a JSON object with "
                '"memories" and "questions"; docs/recall.md shows the form.'
            ) from error
    return histories


def _read_locomo(path: Path, text: str) -> list[History]:
    histories, place = [], str(path)
    try:
        for number, sample in enumerate(json.loads(text), start=1):
            place = f"{path}, conversation {number}"
            histories.append(History.model_validate(locomo.as_history(sample)))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"{place}: {_problem(error)}. A JSON list is read as LoCoMo's locomo10.json. A set of "
            "your own has one history a line; docs/recall.md shows the form."
        ) from error
    return histories


def _problem(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the line'}: {first['msg']}"


@contextmanager
def stored(history: History, **options: Any) -> Iterator[tuple[Palace, dict[str, set[str]]]]:
    """A scratch palace that holds the history, and the labels of each memory in it."""
    options = {"background": False, "database_url": None} | options
    options["shared_palace"] = None  # which would be sent the test data
    with tempfile.TemporaryDirectory() as folder, Palace.open(folder, **options) as palace:
        receipts = palace.remember_many(m.model_dump(exclude={"id"}) for m in history.memories)
        labels = defaultdict(set)
        for labelled, receipt in zip(history.memories, receipts, strict=True):
            if receipt.memory:
                labels[receipt.memory.id].add(labelled.id)
        palace.catch_up()
        yield palace, labels


def evaluate(
    histories: Sequence[History],
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Evaluation:
    """`options` are those of `Palace.open`."""
    results: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    notes: dict[str, None] = {}
    for done, history in enumerate(histories):
        if progress:
            progress(done, len(histories))
        with stored(history, **options) as (palace, labels):
            if missing := {m.id for m in history.memories} - set().union(*labels.values()):
                notes[f"History {done + 1}: {len(missing)} memories were not valid."] = None
            for question in history.questions:
                if evidence := set(question.evidence):
                    start = time.perf_counter()
                    hits = palace.recall(question.text, k=DEPTH)
                    elapsed = 1000 * (time.perf_counter() - start)
                    found = [labels[hit.memory.id] & evidence for hit in hits]
                    results[question.kind or "other"].append((*_score(found, evidence), elapsed))
                    notes |= dict.fromkeys(hits.notes if hits else ())
    if not results:
        raise InvalidInputError("No question has evidence, so there is nothing to measure.")
    return Evaluation(
        overall=_figures([result for each in results.values() for result in each]),
        by_kind={kind: _figures(results[kind]) for kind in sorted(results)},
        unanswerable=sum(not q.evidence for history in histories for q in history.questions),
        notes=list(notes),
    )


def _score(found: list[set[str]], evidence: set[str]) -> tuple[float, float, float]:
    at_5, at_10 = (len(set().union(*found[:k])) / len(evidence) for k in (5, DEPTH))
    return at_5, at_10, next((1 / rank for rank, labels in enumerate(found, 1) if labels), 0)


def _figures(results: list[tuple[float, ...]]) -> Figures:
    at_5, at_10, reciprocal_ranks, times = zip(*results, strict=True)
    return Figures(
        questions=len(results),
        recall_at_5=statistics.fmean(at_5),
        recall_at_10=statistics.fmean(at_10),
        mrr=statistics.fmean(reciprocal_ranks),
        p50_ms=statistics.median(times),
        p95_ms=sorted(times)[int(0.95 * len(times))],
    )
