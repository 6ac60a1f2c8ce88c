"""Contexts on request: the strict digest, advisory notes, a topic, and the check before a task."""

from dataclasses import dataclass
from typing import Literal

from palace_core import APPLICATION_STATE, Context, Hit, Hits, Palace, Reply
from palace_core.plugin import Section, ToolRegistrar, hookimpl, query_terms, terms_of
from palace_providers.features import lookups

Verdict = Literal["noop", "suggest", "required"]

_RECORDS = {
    "Identity": ["soul"],
    "Preferences": ["preference", "rule"],
    "Decisions": ["decision"],
    "Summaries": ["summary"],
    "Blocks": ["block"],
    "Facts and notes": ["fact", "note", "drawer"],
}
_BEFORE_A_TASK = {
    "Past failures": ["failure"],
    "Decisions": ["decision"],
    "Skills and rules": ["skill", "procedure", "rule"],
}
_ADVICE: dict[Verdict, str] = {
    "noop": "Nothing stored bears on this task.",
    "suggest": "This may bear on the task.",
    "required": "Take this into account before you start.",
}


@dataclass(frozen=True)
class Preflight:
    """Whether anything stored bears on a task, and what."""

    verdict: Verdict
    context: Context

    def to_reply(self) -> Reply:
        text = f"Verdict: {self.verdict}. {_ADVICE[self.verdict]}\n{self.context.text}"
        return Reply(text.strip(), {"verdict": self.verdict} | self.context.to_dict())


@dataclass(frozen=True)
class Notes:
    """Hits that nobody has confirmed, labelled as such."""

    hits: Hits
    context: Context
    advisory_only: bool = True

    def to_reply(self) -> Reply:
        lines = ["Advisory only: these may guide you, and change no record.", self.context.text]
        text = "\n".join(filter(None, [*lines, *self.hits.notes]))
        return Reply(text, {"advisory_only": True} | self.context.to_dict())


def digest(palace: Palace, budget: int = 800) -> Context:
    """Read only the authoritative records: what a person wrote or approved."""
    sections = []
    for title, kinds in _RECORDS.items():
        found, more = lookups.newest(palace, 15, kind=kinds, standing="authoritative")
        sections.append(Section(title, found, item_tokens=140, more=more))
    return palace.assemble(sections, budget)


def recall_notes(palace: Palace, query: str, budget: int = 800) -> Notes:
    """Search only what nobody has confirmed: turns, scratch notes, files and agents' notes."""
    hits = palace.recall(
        query, 8, standing=["advisory", "candidate"], without_kind=APPLICATION_STATE
    )
    return Notes(hits, palace.assemble([Section("Advisory notes", hits, item_tokens=160)], budget))


def topic_context(palace: Palace, topic: str, budget: int = 1200) -> Context:
    """Gather what is known about a topic: summaries, decisions, how-tos, facts and events."""
    sections: dict[str, list[Hit]] = {
        title: [] for title in ("Summaries", "Decisions", "How to", "Known", "What happened")
    }
    by_kind = {"summary": "Summaries", "component": "Summaries", "decision": "Decisions"}
    by_tier = {"procedural": "How to", "episodic": "What happened"}
    for hit in palace.recall(topic, 30, without_kind=APPLICATION_STATE):
        sections[by_kind.get(hit.memory.kind) or by_tier.get(hit.memory.tier, "Known")].append(hit)
    return palace.assemble([Section(*each, item_tokens=160) for each in sections.items()], budget)


def preflight(palace: Palace, task: str, budget: int = 800) -> Preflight:
    """Before a task, check the past failures, decisions and skills that bear on it."""
    found = {
        title: palace.recall(task, 4, kind=kinds, state="active")
        for title, kinds in _BEFORE_A_TASK.items()
    }
    hits = [hit for each in found.values() for hit in each]
    verdict: Verdict = "suggest" if hits else "noop"
    if any(_binds(hit, task) for hit in hits):
        verdict = "required"
    sections = [Section(title, each, item_tokens=160) for title, each in found.items()]
    return Preflight(verdict, palace.assemble(sections, budget))


def _binds(hit: Hit, task: str) -> bool:
    """A failure, or a person's own record, that shares two of the task's words."""
    words = set(query_terms(task))
    is_close = len(words.intersection(terms_of(hit.memory.text))) >= min(2, len(words))
    return is_close and (hit.memory.kind == "failure" or hit.memory.standing == "authoritative")


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(preflight, toolset="context", effect="reads", default=True)
    for reader in (digest, recall_notes, topic_context):
        register(reader, toolset="context", effect="reads")
