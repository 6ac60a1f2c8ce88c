"""What is wrong with one statement, given what its scope holds."""

import re
from collections.abc import Iterator
from datetime import datetime

from palace_core import Finding, Memory, Palace
from palace_core.plugin import Draft
from palace_providers.features.lookups import relative
from palace_providers.systems.validator.background_check import KINDS
from palace_providers.systems.validator.claims import Claim, stem
from palace_providers.systems.validator.verdicts import Verdict, judge

LONGEST = 400
"""Two long passages on one subject are not two values of one fact."""

_MOST = 3
_ATTRIBUTION = (
    r"(?i)\b(?:(?:the )?user|you|we|they) (?:ha(?:s|ve) )?(?:explicitly )?"
    r"(?:said|told me|asked|confirmed|approved|agreed|decided|authori[sz]ed)\b"
)


def claim_of(statement: Draft | Memory) -> Claim:
    """A decision's first line is the choice, and the rest its reasons."""
    text = statement.text.strip()
    if statement.kind == "decision":
        return Claim(text.partition("\n")[0], is_decision=True)
    return Claim(text)


def rivals_of(palace: Palace, statement: Draft | Memory) -> dict[Memory, float | None]:
    """Current lookalikes by the same speaker, in exactly its scope."""
    text = claim_of(statement).text
    if len(text) > LONGEST:
        return {}
    scope, kinds = relative(palace, statement.scope), {*KINDS, statement.kind}
    if statement.actor != "system":  # a system quotes notes, and would dispute its own sources
        kinds.add("note")
    return {
        other: cosine
        for other, cosine in palace.similar(text, scope=scope, exact_scope=True, kind=kinds).items()
        if (other.speaker or "user") == (statement.speaker or "user")
        and (other.actor != "system" or other.kind == "decision")
        and not other.key
        and len(claim_of(other).text) <= LONGEST
    }


def compare(
    statement: Draft | Memory, at: datetime, rivals: dict[Memory, float | None], least: Verdict
) -> list[Finding]:
    """The gravest findings first, and of equals the one about the likest memory."""
    claim = claim_of(statement)
    judged = []
    for other, cosine in rivals.items():
        theirs = claim_of(other)
        verdict = judge(theirs, claim, cosine) if other.at <= at else judge(claim, theirs, cosine)
        if verdict >= least and theirs.words != claim.words:
            judged.append((verdict, len(claim.topics & theirs.topics), other))
    subjects = [claim_of(other).topics for each, _, other in judged if each is Verdict.REPLACES]
    if claim.is_decision and _are_several(subjects):
        judged = [(Verdict.DOUBTS if v is Verdict.REPLACES else v, n, m) for v, n, m in judged]
    judged.sort(key=lambda each: each[:2], reverse=True)
    return [_finding(verdict, other, at) for verdict, _, other in judged[:_MOST]]


def _are_several(subjects: list[set[str]]) -> bool:
    """As when Redis was chosen for the cache and for the queue, and is given up for one of them."""
    return any(not subject <= max(subjects, key=len) for subject in subjects)


def _finding(verdict: Verdict, other: Memory, at: datetime) -> Finding:
    if verdict is Verdict.REPEATS:
        return Finding("near-duplicate", f"It says much the same as {other.id}.", "note", other.id)
    if other.at > at:
        return stale(other)
    if verdict is Verdict.DOUBTS:
        return Finding("contradiction", f"It may contradict {other.id}.", "conflict", other.id)
    message = f"It contradicts {other.id}."
    # What came from a file is that file's to change.
    return Finding("contradiction", message, "conflict" if other.source else "supersede", other.id)


def stale(newer: Memory) -> Finding:
    message = f"It differs from {newer.id}, which is dated later."
    return Finding("stale-override", message, "conflict", newer.id)


def unsupported(palace: Palace, draft: Draft) -> Iterator[Finding]:
    """Messages never quote the draft, whose secrets have yet to be redacted."""
    claim = Claim(draft.text[: 10 * LONGEST])
    if sources := [source for each in draft.derived_from if (source := palace.get(each))]:
        told = Claim(" ".join(f"{each.speaker or ''} {each.text}" for each in sources))
        # A later sentence opens with a capital too.
        openers = {word.casefold() for word in re.findall(r"[.!?:\n]\s*(\w+)", claim.text)}
        stated = (claim.names - openers) | claim.numbers
        if set(map(stem, stated)) - set(map(stem, told.words)):
            message = (
                f"It has a name or number that is not in its sources, such as {sources[0].id}."
            )
            yield Finding("unsupported", message, "label", sources[0].id)
    elif draft.actor == "agent" and re.search(_ATTRIBUTION, claim.text):
        said = Claim(re.sub(_ATTRIBUTION, "", claim.text)[:LONGEST] + ".")
        witnesses = {
            other: len(said.topics & Claim(other.text[: 10 * LONGEST]).topics)
            for other in palace.similar(said.text)
            if other.speaker == "user" or (other.actor == "person" and not other.speaker)
        }
        nearest = max(witnesses, key=witnesses.__getitem__, default=None)
        if nearest is None or not witnesses[nearest]:
            yield Finding("unsupported", "Nothing stored from the user bears this out yet.")
        elif witnesses[nearest] < len(said.topics) * 2 / 3:
            message = f"The user's nearest words, in {nearest.id}, do not bear this out."
            yield Finding("unsupported", message, memory_id=nearest.id)
