"""One measurement of a large store, in a process of its own, so that peak memory is its own."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import peak_memory, warm_latency
from benchmarks.palaces import Probe
from benchmarks.scale.corpus import NARROW_SCOPE
from benchmarks.vector_cache import Floats
from palace_core import Palace
from palace_core.plugin import Nominations, Question

K = 10
_SECONDS = 10
Figures = dict[str, float | None]


def recall(folder: str, questions: list[str], scope: str | None) -> Figures:
    _bring_into_memory(Path(folder))
    # With the background on, the scheduled systems would be working through the whole store.
    with Palace.open(folder, background=False) as palace:
        view = palace.within(scope) if scope else palace

        def ask(question: str) -> None:
            if (hits := view.recall(question, K)) and hits.notes:
                raise SystemExit(f"Recall did not work in full: {hits.notes}")

        return {**warm_latency(ask, questions, _SECONDS), "memory": peak_memory()}


def _bring_into_memory(folder: Path) -> None:
    """Into the system's file cache, as the scan's vectors are in memory too."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(2**20):
                pass


def scan(size: int, questions: int) -> Figures:
    """Its time does not depend on the numbers, so they are random. It embeds nothing."""
    chance = np.random.default_rng(0)
    vectors = chance.random((size, 384), np.float32)
    queries = list(chance.random((questions, 384), np.float32))
    return {**warm_latency(lambda query: np.argpartition(vectors @ query, -K)[-K:], queries, 3)}


def crowding(folder: str, alone: str, questions: list[str]) -> Figures:
    """Irrelevant memories are never hits, so a full list is owed only where the scope has one."""
    with (
        Palace.open(folder, background=False) as whole,
        Palace.open(alone, background=False) as own,
    ):
        owed = [question for question in questions if len(own.recall(question, K)) == K]
        full = [len(whole.within(NARROW_SCOPE).recall(question, K)) == K for question in owed]
        share = whole.count(scope=NARROW_SCOPE) / whole.count()
    return {"share": share, "owed": len(owed), "full": statistics.fmean(full) if full else None}


def shortlist(folder: str, questions: list[str]) -> Figures:
    """Listens to the vector index during real recalls, then compares with every stored vector."""
    probe = Probe()
    heard: dict[str, tuple[Floats, set[int]]] = {}
    with Palace.open(folder, plugins=[probe], background=False) as palace:
        index = next(f.index for f in palace._engine.upkeep.indexes if f.index.name == "vectors")
        search = index.search

        def listen(question: Question, limit: int, among: Collection[int] | None) -> Nominations:
            answer = search(question, limit, among)
            assert question.vector is not None
            heard.setdefault(asked, (question.vector, set(answer.scores)))
            return answer

        index.search = listen  # type: ignore[method-assign]
        for asked in questions:
            palace.recall(asked, K)
        held = sorted(index.serials() or ())
        parts = [probe.vectors.of(held[at : at + 5000]) for at in range(0, len(held), 5000)]
        centre = probe.vectors.centre()
    assert centre is not None
    serials = np.concatenate([np.repeat(part[0], part[2]) for part in parts if part])
    vectors = np.concatenate([part[1] for part in parts if part])

    def share_held(origin: Floats) -> float:
        moved = vectors - origin
        moved /= np.linalg.norm(moved, axis=1, keepdims=True)
        shares = []
        for query, nominees in heard.values():
            best = serials[np.argpartition(moved @ (query - origin), -K)[-K:]]
            shares.append(np.isin(best, list(nominees)).mean())
        return float(np.mean(shares))

    length = statistics.median(len(nominees) for _, nominees in heard.values())
    return {"held": share_held(centre), "held_raw": share_held(0 * centre), "length": length}


def listing(folder: str, size: int | None) -> Figures:
    from palace_cli import main

    how_many = ["--all"] if size is None else ["--limit", str(size)]
    sys.argv = ["palace", "--home", folder, "list", "--json", *how_many]
    start = time.perf_counter()
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise
    return {"memory": peak_memory(), "seconds": time.perf_counter() - start}


def export(folder: str, scope: str | None) -> Figures:
    with (
        Palace.open(folder, background=False) as palace,
        tempfile.TemporaryDirectory(dir=Path(folder).parent) as scratch,
    ):
        start = time.perf_counter()
        (palace.within(scope) if scope else palace).export(Path(scratch) / "export.tar.gz")
        return {"memory": peak_memory(), "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    gauges: dict[str, Any] = {
        gauge.__name__: gauge for gauge in (recall, scan, crowding, shortlist, listing, export)
    }
    print(json.dumps(gauges[sys.argv[1]](**json.load(sys.stdin))))
