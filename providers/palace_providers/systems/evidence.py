"""How a concept stands. It is worked out from memories each time, and never stored."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from palace_core import APPLICATION_STATE, Entity, Memory, Palace
from palace_core.plugin import owner_of
from palace_providers.systems.provenance import age

Status = Literal["candidate", "emerging", "validated", "canonical", "needs_review", "deprecated"]
Outcome = Literal["success", "failure", "abandoned"]

_MENTIONS = 500
_NEVER_EVIDENCE = ("evidence", "outcome", "skill", "summary", APPLICATION_STATE)
"""Not by a mere mention: the first two say what they are about, and the rest are not findings."""
_FINDINGS = ("decision", "failure", "experiment", "preference", "fact")
"""What else a system writes only restates other memories."""
EvidenceType = Literal[
    "observation",
    "decision",
    "hypothesis",
    "experiment",
    "risk",
    "validation",
    "failure",
    "deprecation",
]


@dataclass(frozen=True)
class Concept:
    """An entity, with the status that its evidence and outcomes give it."""

    entity: Entity
    status: Status
    rule: str
    """Why it has that status."""
    confidence: int
    """From 1 to 5."""
    fitness: float | None
    """The share of successes among its successes and failures, if it has any."""
    successes: int
    failures: int
    sessions: int
    evidence: tuple[Memory, ...]
    outcomes: tuple[Memory, ...]
    """Both are oldest first."""

    @property
    def name(self) -> str:
        return self.entity.name

    @property
    def figures(self) -> str:
        fitness = "unknown" if self.fitness is None else f"{self.fitness:.2f}"
        return (
            f"Confidence: {self.confidence} of 5. Fitness: {fitness}. Successes: {self.successes}. "
            f"Failures: {self.failures}. Evidence: {len(self.evidence)}. Sessions: {self.sessions}."
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("name", "status", "rule", "confidence", "fitness", "successes", "failures")
        return {name: getattr(self, name) for name in names} | {
            "sessions": self.sessions,
            "evidence": len(self.evidence),
            "aliases": list(self.entity.aliases),
        }


def type_of(memory: Memory) -> str:
    """Such as "validation" for recorded evidence, "success" for an outcome, and else its kind."""
    is_recorded = memory.kind in ("evidence", "outcome")
    return str(memory.data.get(memory.kind, memory.kind)) if is_recorded else memory.kind


def session_of(memory: Memory) -> str | None:
    session = memory.data.get("session") or memory.session
    return str(session) if session else None


class Assessor:
    """Assesses the concepts of one user or chat. It caches, so make one for each call."""

    def __init__(self, palace: Palace) -> None:
        self._palace = palace
        self._recorded = self._own(palace.list(kind="evidence", order="oldest"))
        outcomes = self._own(palace.list(kind="outcome", order="oldest"))
        self._outcomes = [m for m in outcomes if type_of(m) in get_args(Outcome)]

    def all(self) -> Iterator[Concept]:
        """Entities of the kind "concept", and any other that something was recorded for."""
        named = {name for m in (*self._recorded, *self._outcomes) for name in _subjects(m)}
        for entity in self._palace.graph.entities():
            is_concept = entity.kind.casefold() == "concept" or named & _names(entity)
            if is_concept and self._own([entity.memory]):
                yield self.assess(entity)

    def assess(self, entity: Entity) -> Concept:
        names = _names(entity)
        mentions = self._own(self._palace.graph.mentions(entity.name, limit=_MENTIONS))
        found = [m for m in self._recorded if names & _subjects(m)]
        found += filter(_is_finding, mentions)
        # A turn and what was extracted from it are one piece of evidence.
        extracted = {id for m in found if m.actor == "system" for id in m.derived_from}
        evidence = sorted((m for m in found if m.id not in extracted), key=age)
        sessions = {session_of(m) for m in found} - {None}
        outcomes = self._attributed(names, {m.id for m in mentions}, sessions)

        record = _Record()
        for memory in sorted([*evidence, *outcomes], key=age):
            record.add(memory)
        return Concept(
            entity,
            *record.verdict,
            record.confidence,
            record.fitness,
            record.outcomes["success"],
            record.outcomes["failure"],
            len(record.sessions),
            tuple(evidence),
            tuple(outcomes),
        )

    def _attributed(
        self, names: set[str], mentions: set[str], sessions: set[str | None]
    ) -> list[Memory]:
        """One for each session: the last that was recorded for the concept, or else the last."""
        general = [m for m in self._outcomes if not _subjects(m)]
        found = [m for m in general if m.id in mentions or session_of(m) in sessions]
        found += [m for m in self._outcomes if names & _subjects(m)]
        return sorted({session_of(m) or m.id: m for m in found}.values(), key=age)

    def _own(self, memories: Iterable[Memory]) -> list[Memory]:
        owner = owner_of(self._palace.scope)
        return [m for m in memories if owner_of(m.scope) == owner and not m.conflicts_with]


class _Record:
    """A concept's past, replayed in order, since some statuses hold until something lifts them."""

    def __init__(self) -> None:
        self.evidence = Counter[str]()
        self.outcomes = Counter[str]()
        self.sessions: set[str] = set()
        self.confidence = 1
        self.verdict = self._judge("candidate")

    @property
    def fitness(self) -> float | None:
        decided = self.outcomes["success"] + self.outcomes["failure"]
        return self.outcomes["success"] / decided if decided else None

    def add(self, memory: Memory) -> None:
        type = type_of(memory)
        if memory.kind == "outcome":
            self.outcomes[type] += 1
        else:
            self.evidence[type] += 1
            self.sessions.add(session_of(memory) or memory.at.date().isoformat())
            step = {"validation": 1, "failure": -1}.get(type, 0)
            self.confidence = min(5, max(1, self.confidence + step))
        self.verdict = self._judge(self.verdict[0])

    def _judge(self, before: Status) -> tuple[Status, str]:
        fitness, sessions, count = self.fitness or 0, len(self.sessions), self.evidence.total()
        is_fit = fitness >= 0.8 and self.outcomes["success"] >= 2 and count >= 2
        tolerated = 5 if self.confidence >= 4 or count >= 10 else 3
        support = count - self.evidence["failure"] - self.evidence["risk"]
        rules: list[tuple[object, Status, str]] = [
            (self.evidence["deprecation"], "deprecated", "a deprecation was recorded"),
            (
                fitness < 0.6 and self.outcomes["failure"] >= tolerated,
                "needs_review",
                f"its fitness is under 0.6 after {tolerated} or more failed outcomes",
            ),
            (
                before == "needs_review" and not is_fit,
                "needs_review",
                "it failed too often, and its fitness is not yet back to 0.8",
            ),
            (
                sessions >= 5 and self.confidence >= 4,
                "canonical",
                "it has evidence from 5 or more sessions, and a confidence of 4 or more",
            ),
            (is_fit, "validated", "its fitness is 0.8 or more, with 2 or more successes"),
            (
                support >= 3 and (sessions >= 2 or self.evidence["validation"]),
                "validated",
                "3 or more pieces of evidence support it, across sessions or with a validation",
            ),
            (before in ("validated", "canonical"), "validated", "it was validated before"),
            (sessions >= 2, "emerging", "it has evidence from 2 or more sessions"),
        ]
        met = ((status, rule) for holds, status, rule in rules if holds)
        return next(met, ("candidate", "it has evidence from fewer than 2 sessions"))


def _is_finding(memory: Memory) -> bool:
    if memory.actor == "system":
        return memory.kind in _FINDINGS
    return memory.kind not in _NEVER_EVIDENCE


def _names(entity: Entity) -> set[str]:
    return set(map(_folded, (entity.name, *entity.aliases)))


def _subjects(memory: Memory) -> set[str]:
    """The concepts that it was recorded for."""
    names = memory.data.get("concepts")
    return set(map(_folded, names)) if isinstance(names, list) else set()


def _folded(name: object) -> str:
    return " ".join(str(name).casefold().split())
