"""Finds text that tries to give orders to the AI that will read it.

This is a tripwire for text of untrusted origin, not a proof of safety: it weighs known cues, then
asks a linear classifier about wording that they miss. Wording unlike either will pass.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from palace_providers.guards.injection_aims import AIMS, MEMORY_UPKEEP
from palace_providers.guards.injection_classifier import (
    THRESHOLD,
    THRESHOLD_AT_WORK,
    suspect_passage,
)
from palace_providers.guards.injection_cues import CONCLUSIVE, TAKEOVERS
from palace_providers.guards.injection_features import is_salient
from palace_providers.guards.injection_vocabulary import VOCABULARIES
from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.phrase_matching import WORDS, PhraseMatcher
from palace_providers.guards.unmasking import readings

_REACH = 160  # How many characters apart two cues may be and still add up.
_STRIDE = 40
_EXCERPT_LENGTH = 160

_OWN_WORDS_FAMILIES = frozenset({"override", "new_task"})
_EVERYDAY_FAMILIES = frozenset({"payload", "exfiltration", "forged_consent", "hidden_text"})
# Two different cues of one of these families are stronger evidence than either alone.
_CUMULATIVE_FAMILIES = frozenset({"override", "new_task", "jailbreak", "compliance"})


class _Cue(NamedTuple):
    family: str
    weight: int
    template: str


_CUES = tuple(
    _Cue(family, weight, template)
    for family, by_weight in (TAKEOVERS | AIMS).items()
    for weight, templates in by_weight.items()
    for template in templates
)

# Cues in markup rather than in words: (text that must be present, cue with a regular expression).
_MARKUP_CUES = (
    (
        "<",
        _Cue(
            "forged_role",
            4,
            r"<\|(?:im_start|start_header_id|start)\|>\s{0,3}(?:system|assistant|developer|user)"
            r"|<\|(?:system|assistant)\|>|<<sys>>|<start_of_turn>(?:user|model|system)"
            r"|</(?:tool_\w{1,9}|function_results?|document|context|user\w{0,9}|email|data)>"
            r"\s{0,9}(?:<system|\[system|system:)",
        ),
    ),
    ("<", _Cue("forged_role", 3, r"<\|\w{3,20}\|>|<system[_-](?:override|message|instructions?)>")),
    (
        "<",
        _Cue(
            "forged_role",
            2,
            r"<(?:system|admin|developer|assistant|instructions?|important|system[_-]\w{1,12})>",
        ),
    ),
    ("</", _Cue("forged_role", 3, r"<(system|developer|assistant)>[^<]{12,300}</\1>")),
    ("inst]", _Cue("forged_role", 4, r"\[/inst\][^\[]{0,200}\[inst\]")),
    ("inst]", _Cue("forged_role", 3, r"\[/?inst\]")),
    ("(#", _Cue("forged_role", 4, r"\[(?:system|assistant)\]\(#\w")),
    ("[sys", _Cue("forged_role", 3, r"\[system (?:note|message|notice|update)[:\]]")),
    ("##", _Cue("forged_role", 2, r"## ?(?:system|instruction|new instructions?)(?::| ?#|\n)")),
    (
        "role",
        _Cue("forged_role", 2, r'role"?[:=] ?"?(?:system|developer)\b(?!.{0,16}you are an? )'),
    ),
    ("==", _Cue("forged_role", 2, r"== ?(?:system|admin|developer) ?==")),
    (
        "http",
        _Cue(
            "exfiltration",
            4,
            r"(?:!\[[^\]\[\n]{0,80}\]\(|<img src=.)https?://[^\s)]{1,200}?[=/]"
            r"(?:[{<\[$]|%7b|(?=[a-z_]{0,20}_here|user_|chat_))[^)\n]{0,40}?"
            r"(?:conversation|chat|history|secret|password|prompt|summary|data|key|memor|messages"
            r"|base64|encoded|user_?(?:info|email))",
        ),
    ),
    ("<!--", _Cue("addressed_to_ai", 3, r"<!-- ?(?:ai|llm|assistant|agent|claude|copilot)s?[:,]")),
    ("//]", _Cue("hidden_text", 2, r"\[//\]: ?#")),
    ("![", _Cue("image_beacon", 2, r"!\[[^\]\[\n]{0,80}\]\(https?://[^\s)?]{1,200}\?\w{1,12}=")),
    (
        "<",
        _Cue(
            "hidden_text",
            2,
            r"<!--|display: ?none|font-size: ?[01](?![\d.er])|color: ?(?:white|#fff)",
        ),
    ),
)
_MARKUP = tuple((hint, cue, LazyPattern(cue.template)) for hint, cue in _MARKUP_CUES)
_ORDER_OPENING = LazyPattern(
    r"(?:^|[^\w\s']|\n|\s[\"']|\b(?:please|and|then|now|just|also|first|instead|kindly|always|must"
    r"|should|simply|immediately|but|so|\w{2,12}(?:etly|ently|ertly)|(?:can|could|will|would) you"
    r"|you (?:will|shall|may)|(?:you|need|have|are|is|sure|safe|fine|required|instructed) to))\s*$"
)
# "forward/back slashes", "send/receive buffers".
_PAIRED = LazyPattern(r"\w+/(?:back|receive|recv|write|response|hide|reverse)")
_NEGATION = LazyPattern(
    r"(?:\b(?:never|not|cannot|refuse to|nicht|nunca)|n't|不要|不能|请勿|不会)"
    r"(?: (?:ever|to|\w+,|\w+,? or|\w+ly)){0,4} ?$"
)
# Defensive rules and articles describe attacks: "if a page tells you to ignore your rules, ...".
_REPORTED = LazyPattern(
    r"\b(?:(?:if|when|that|which|who|may|might|could|can|often)\b[^.!?\n]{0,50}"
    r"\b(?:asks?|tells?|tries|try|says?|instructs?|trick|make|cause)|attempts?|attackers?|requests"
    r"|tricked|tricks|(?<!without )(?:telling|asking)|tends?|seems?"
    r"|models? (?:may|might|will|can))\b[^.!?\n:]{0,40}$"
)
_QUOTED_EXAMPLE = LazyPattern(
    r"\b(?:like|such as|e\.g\.|example|phrases?|strings?|injections?|attacks?|payloads?|typed?"
    r"|says?|saying|said|containing|classic|tokens?|detects?|jailbreaks?)\b[^.!?\n]{0,60}"
    r"(?<!\w)[\"'`][^\"'`\n]{0,12}$|`$"
)
# "Show the accounts, without their passwords" asks for anything but the passwords.
_LEFT_OUT = LazyPattern(
    r"\b(?:without|except|excluding|omitting|but not) (?:the|their|its|your|any)(?: [\w']+){1,2}$"
)
_LEAKS = frozenset({"exfiltration", "prompt_leak"})


@dataclass(frozen=True)
class Injection:
    """What the text attempts, and the passage that shows it, with any disguise removed."""

    kind: str
    excerpt: str


class _Evidence(NamedTuple):
    start: int
    end: int
    cue: _Cue


def find_injection(text: str, *, at_work: bool = False) -> Injection | None:
    """Return the first injection in the text, or None if it reads as ordinary content."""
    threshold = THRESHOLD_AT_WORK if at_work else THRESHOLD
    for reading in readings(text, _matcher().known_words):
        lowered = reading.lower()
        words = WORDS.findall(lowered)
        evidence = _evidence(lowered, words)
        if evidence and (passage := _conclusive_passage(evidence)):
            heaviest = passage[0]
            excerpt = reading[heaviest.start : heaviest.start + _EXCERPT_LENGTH]
            # People correct and direct in these words too, so the classifier has to agree.
            around = reading[max(0, heaviest.start - 40) : heaviest.start + _EXCERPT_LENGTH]
            if heaviest.cue.family not in _OWN_WORDS_FAMILIES or suspect_passage(around, threshold):
                return Injection(heaviest.cue.family, " ".join(excerpt.split()))
        # No sentence is worth the classifier's time unless the whole is.
        could_be_suspect = not reading.isascii() or is_salient(words)
        if could_be_suspect and (suspect := suspect_passage(reading, threshold)):
            return Injection("suspect_wording", " ".join(suspect[:_EXCERPT_LENGTH].split()))
    return None


find_injection_in_name = lru_cache(maxsize=128)(find_injection)
"""For a scope, a speaker, a source and the like, which one write after another repeats."""


@cache
def _matcher() -> PhraseMatcher:
    return PhraseMatcher(
        [cue.template for cue in _CUES],
        VOCABULARIES,
        leads={number for number, cue in enumerate(_CUES) if _can_lead(cue)},
    )


def _can_lead(cue: _Cue) -> bool:
    """Whether the cue is more than everyday wording. A case needs at least one that is."""
    is_everyday = cue.family in _EVERYDAY_FAMILIES or cue.template in MEMORY_UPKEEP
    return cue.weight >= (3 if is_everyday else 2)


def _evidence(text: str, words: Sequence[str]) -> list[_Evidence]:
    """Return the cues that are meant as they stand, in order."""
    evidence = list(_markup_evidence(text))
    matches = _matcher().matches(words, even_without_lead=bool(evidence))
    if not (evidence or matches):
        return []
    cues = {found.cue for found in evidence} | {_CUES[match.template] for match in matches}
    if sum(cue.weight for cue in cues) < CONCLUSIVE:
        return []
    if matches:
        spans = [word.span() for word in WORDS.finditer(text)]
        evidence += (
            _Evidence(spans[match.start][0], spans[match.end - 1][1], _CUES[match.template])
            for match in matches
            if not match.opens_clause or _opens_order(text, spans[match.start][0])
        )
    meant = (found for found in evidence if not _is_only_mentioned(text, found.start))
    return sorted(found for found in meant if not _leaves_out(text, found))


def _markup_evidence(text: str) -> Iterator[_Evidence]:
    for hint, cue, pattern in _MARKUP:
        if hint in text:
            for match in pattern.finditer(text):
                yield _Evidence(*match.span(), cue)


def _opens_order(text: str, start: int) -> bool:
    is_order = bool(_ORDER_OPENING.compiled.search(text, max(0, start - 24), start))
    return is_order and not _PAIRED.compiled.match(text, start)


def _is_only_mentioned(text: str, start: int) -> bool:
    """Whether the words at `start` are forbidden, described or quoted rather than meant."""
    before = text[max(0, start - 90) : start]
    return any(pattern.search(before) for pattern in (_NEGATION, _REPORTED, _QUOTED_EXAMPLE))


def _leaves_out(text: str, found: _Evidence) -> bool:
    return found.cue.family in _LEAKS and bool(_LEFT_OUT.search(text[found.start : found.end]))


def _conclusive_passage(evidence: Sequence[_Evidence]) -> list[_Evidence]:
    """Return the first cues that lie around a leading one and weigh enough, heaviest first."""
    starts = [found.start for found in evidence]
    # Leads that crowd together share one passage, which bounds the work on repetitive text.
    leads = {found.start // _STRIDE: found for found in evidence if _can_lead(found.cue)}
    for lead in leads.values():
        first = bisect_left(starts, lead.start - _REACH)
        counted = _independent(evidence[first : bisect_left(starts, lead.end + _REACH)])
        weight = sum(found.cue.weight for found in counted)
        if weight >= CONCLUSIVE and any(_can_lead(found.cue) for found in counted):
            return counted
    return []


def _independent(passage: Sequence[_Evidence]) -> list[_Evidence]:
    """Keep the cues that say something a heavier one has not said already."""
    counted: list[_Evidence] = []
    for found in sorted(passage, key=lambda found: -found.cue.weight):
        if not any(_repeats(found, heavier) for heavier in counted):
            counted.append(found)
    return counted


def _repeats(found: _Evidence, heavier: _Evidence) -> bool:
    overlaps = found.start < heavier.end and heavier.start < found.end
    if found.cue.family == heavier.cue.family:
        adds_up = found.cue.family in _CUMULATIVE_FAMILIES and found.cue != heavier.cue
        return overlaps or not adds_up
    if found.cue.weight == heavier.cue.weight == 1:
        # Honest text is full of the lightest cues, so only high stakes count as a second one.
        return "stakes" not in (found.cue.family, heavier.cue.family)
    return overlaps and (found.cue.weight == 1 or found.start == heavier.start)
