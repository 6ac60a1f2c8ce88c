"""The two systems: one proposes skills, and the other keeps their files level with the store."""

import re
from collections import defaultdict
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import OutOfTime, System, Work, shorten
from palace_providers.systems.concepts.assessment import Assessor, Concept
from palace_providers.systems.skills.files import Shelf
from palace_providers.systems.skills.skill import Skill, name_from

_STEPS = 8
_ADVICE = r"(?i)\b(?:should|must|always|never|avoid|prefer|make sure)\b"


class Proposer(System):
    """Proposes a skill from the advice recorded about a concept that keeps succeeding."""

    name = "skills"
    every = timedelta(days=1)
    order = 45
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        due = []
        for concept in Assessor(palace).all():
            if work.deadline.passed:
                raise OutOfTime
            work.keep_alive()
            is_settled = concept.status in ("validated", "canonical")
            if is_settled and concept.successes >= 2 and (concept.fitness or 0) >= 0.8:
                due.append(concept)
        with work.commit():
            for concept in due:
                for scope, advice in _advice(concept).items():
                    if _is_open(palace, concept, scope):
                        _propose(palace, work, concept, advice[-_STEPS:])


class Filer(System):
    """Writes the SKILL.md of each approved skill, and removes that of a forgotten one."""

    name = "skill-files"
    order = 45
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        if not any(memory.kind == "skill" for memory in work.memories):
            return
        # The write lock keeps an approval or an erasure from passing between reading and writing.
        with work.commit():
            if not work.dry_run:
                approved = palace.list(kind="skill", standing="authoritative", order="written")
                Shelf(palace).match(list(map(Skill, approved)))


def _advice(concept: Concept) -> dict[str, list[Memory]]:
    """By scope, since a proposal stays in that of its sources. Passing talk is not advice."""
    found = defaultdict(list)
    for memory in concept.evidence:
        is_suspect = any(flag.startswith("injection") for flag in memory.flags)
        advises = memory.tier == "procedural" or re.search(_ADVICE, memory.text)
        if advises and memory.kind != "turn" and not is_suspect:
            found[memory.scope].append(memory)
    return found


def _is_open(palace: Palace, concept: Concept, scope: str) -> bool:
    """No name of the concept has had a skill, except one withdrawn with a forgotten source."""
    states = ("active", "archived", "forgotten", "quarantined")
    for name in (concept.name, *concept.entity.aliases):
        key = name_from(name)
        for old in palace.list(kind="skill", key=key, scope=scope, exact_scope=True, state=states):
            last = [event for event in palace.events(old.id) if "state" in event.changes][-1]
            if (old.state, last.actor) != ("forgotten", "system"):
                return False
    return True


def _propose(palace: Palace, work: Work, concept: Concept, advice: list[Memory]) -> None:
    steps = dict.fromkeys(f"- {shorten(' '.join(m.text.split()), 200)}" for m in advice)
    receipt = palace.remember(
        "\n".join([f"What has worked with {concept.name}. Use when a task involves it.\n", *steps]),
        kind="skill",
        key=name_from(concept.name),
        scope=advice[0].scope,
        derived_from=[concept.entity.memory.id, *(memory.id for memory in advice)],
    )
    if receipt.memory and receipt.memory.state != "quarantined":
        palace.restore(receipt.memory.id)  # it was withdrawn, and its source has come back
        work.report(f"Proposed {receipt.memory.key} after {concept.successes} successes.")
