"""Proposes skills from what has been recorded about concepts."""

import re
from collections import defaultdict
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import System, Work, shorten
from palace_providers.systems.evidence import Assessor, Concept
from palace_providers.systems.file_names import name_from
from palace_providers.systems.pacing import paced
from palace_providers.systems.provenance import last_change_of_state

_STEPS = 8
_ADVICE = r"(?i)\b(?:should|must|always|never|avoid|prefer|make sure)\b"


class SkillProposals(System):
    """Proposes a skill from the advice recorded about a concept that keeps succeeding."""

    name = "skills"
    every = timedelta(days=1)
    order = 45
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        due = list(filter(_keeps_succeeding, paced(work, Assessor(palace).all())))
        with work.commit():
            for concept in due:
                for scope, advice in _advice(concept).items():
                    if _is_open(palace, concept, scope):
                        _propose(palace, work, concept, advice[-_STEPS:])


def _keeps_succeeding(concept: Concept) -> bool:
    is_settled = concept.status in ("validated", "canonical")
    return is_settled and concept.successes >= 2 and (concept.fitness or 0) >= 0.8


def _advice(concept: Concept) -> dict[str, list[Memory]]:
    """By scope, since a proposal stays in that of its sources. Passing talk is not advice."""
    found = defaultdict(list)
    for memory in concept.evidence:
        advises = memory.tier == "procedural" or re.search(_ADVICE, memory.text)
        if advises and memory.kind != "turn" and not memory.is_suspicious:
            found[memory.scope].append(memory)
    return found


def _is_open(palace: Palace, concept: Concept, scope: str) -> bool:
    """No name of the concept has had a skill, except one withdrawn with a forgotten source."""
    states = ("active", "archived", "forgotten", "quarantined")
    for name in (concept.name, *concept.entity.aliases):
        key = name_from(name)
        for old in palace.list(kind="skill", key=key, scope=scope, exact_scope=True, state=states):
            if (old.state, last_change_of_state(palace, old).actor) != ("forgotten", "system"):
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
