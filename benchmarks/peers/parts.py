"""What is measured of each system. Each part records its figures as `PART.SYSTEM.NAME`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from benchmarks import labelled, ranking
from benchmarks.measuring import WARM_UP, bytes_in, evidence_recall
from benchmarks.peers import cold
from benchmarks.peers.adapters import Turn
from benchmarks.peers.stores import Stores
from benchmarks.peers.systems import System
from benchmarks.results import Run
from palace_providers.evaluation.scoring import History

Steps = Iterator[None]
"""A part that yields lets the other systems take a step, so that a slow minute slows them all."""


@dataclass(frozen=True)
class Sizes:
    memories: int = 6000
    questions: int = 200
    writes: int = 110
    bulk: int = 1000
    starts: int = 9
    served: int = 50


@dataclass
class Parts:
    run: Run
    sets: dict[str, list[History]]
    sizes: Sizes
    stores: Stores

    @cached_property
    def _turns(self) -> list[Turn]:
        return labelled.turns_of(self.sets["locomo"], self.sizes.memories)

    @cached_property
    def _questions(self) -> list[str]:
        """About conversations that are in the store."""
        held = {turn["text"] for turn in self._turns}
        locomo = self.sets["locomo"]
        return labelled.questions_of([h for h in locomo if h.memories[0].text in held])

    def build(self, system: System) -> None:
        """Only fills the cache, which the other parts would do on their way."""
        if system.name == "palace":
            ranking.embed_all(self.sets)
        else:
            for history in self.sets["locomo"]:
                self.stores.built(system, [memory.model_dump() for memory in history.memories])
        self.stores.built(system, self._turns)

    def quality(self, system: System) -> None:
        if system.name == "palace":
            for name, histories in self.sets.items():
                self.run.record(f"quality.palace.{name}", ranking.recall_of(histories))
            return
        answers: dict[str, list[Any]] = {}
        for history in self.sets["locomo"]:
            asked = [question for question in history.questions if question.evidence]
            turns = [memory.model_dump() for memory in history.memories]
            with self.stores.copy(system, turns) as folder:
                found = system.work("answer", folder, "cached", questions=[q.text for q in asked])
            for mode, hits in found.items():
                for ids, question in zip(hits, asked, strict=True):
                    answer = [{id} for id in ids], set(question.evidence)
                    answers.setdefault(mode, []).append(answer)
        for mode, each in answers.items():
            name = "locomo" if mode == "default" else f"locomo_{mode}"
            figures = {f"at_{k}": evidence_recall(each, k) for k in (5, 10)}
            self.run.record(f"quality.{system.name}.{name}", figures)

    def ablation(self, system: System) -> None:
        if system.name == "palace":
            self.run.discard("ablation.")  # a signal may have been deleted
            for name, histories in self.sets.items():
                self.run.record(f"ablation.{name}", ranking.ablation(histories))

    def deep(self, system: System) -> None:
        if system.name == "palace":
            self.run.record("deep.palace.locomo", ranking.recall_of(self.sets["locomo"], deep=True))

    def warm(self, system: System) -> None:
        questions = self._questions[: WARM_UP + self.sizes.questions]
        with self.stores.copy(system, self._turns) as folder:
            figures = system.work("warm", folder, system.own_embedder, questions=questions)
            self.run.record(f"warm.{system.name}.own", figures)
            if system.name != "palace":
                figures = system.work("warm", folder, "palace", questions=questions)
            self.run.record(f"warm.{system.name}.same", figures | {"memory": None})

    def write(self, system: System) -> None:
        beyond = labelled.turns_of(self.sets["locomo"], len(self._turns) + 2 * self.sizes.writes)
        distinct = {turn["text"].casefold(): turn for turn in beyond[len(self._turns) :]}
        notes = list(distinct.values())[: self.sizes.writes]
        embedder = "shipped" if system.name == "palace" else "palace"
        with self.stores.copy(system, self._turns) as folder:
            question = self._questions[0]
            figures = system.work("write", folder, embedder, turns=notes, question=question)
        self.run.record(f"write.{system.name}", figures)

    def bulk(self, system: System) -> None:
        turns = labelled.turns_of(self.sets["locomo"], self.sizes.bulk + 1)
        with self.stores.empty() as folder:
            figures = system.work("bulk", folder, "fp32", turns=turns)
        self.run.record(f"bulk.{system.name}.fp32", figures)
        if system.name == "palace":
            with self.stores.empty() as folder:  # with no background thread, as `palace ingest`
                figures = system.work("bulk", folder, "shipped", {"background": False}, turns=turns)
        self.run.record(f"bulk.{system.name}.own", figures)

    def cold(self, system: System) -> Steps:
        times: dict[str, list[float]] = {"search": [], "hook": []}
        with self.stores.copy(system, self._turns) as folder:
            for number, question in enumerate(self._questions[: self.sizes.starts + 1]):
                yield
                times["search"].append(cold.search(system, folder, question))
                if system.name == "palace":
                    times["hook"].append(cold.wake_up(system, folder, f"session-{number}"))
        figures = {name: cold.typical(seconds) for name, seconds in times.items() if seconds}
        self.run.record(f"cold.{system.name}", figures)

    def mcp(self, system: System) -> Steps:
        if system.name not in cold.MCP_SERVERS:
            return
        times = []
        with self.stores.copy(system, self._turns) as folder:
            for question in self._questions[: self.sizes.starts + 1]:
                yield
                times.append(cold.serve(system, folder, [question])[0])
            yield
            _, memory = cold.serve(system, folder, self._questions[: self.sizes.served])
        self.run.record(f"mcp.{system.name}", {"first": cold.typical(times), "memory": memory})

    def disk(self, system: System) -> None:
        sizes = dict.fromkeys(
            ("ingested", "in_use"), bytes_in(self.stores.built(system, self._turns))
        )
        if system.name == "palace":
            sizes["ingested"] = self.stores.bytes_before_systems
        per_turn = {name: size / len(self._turns) / 1000 for name, size in sizes.items()}
        self.run.record(f"disk.{system.name}", per_turn)
