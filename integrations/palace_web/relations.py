"""What the graph draws: its links, and the relations that English statements give outright.

Those are read when asked for, so they go when their statement is forgotten or erased.
"""

import re
from dataclasses import dataclass
from datetime import datetime

from palace_core import Link, Memory, segments_of
from palace_core.plugin import RECALLABLE, STOP_WORDS, owner_of

YOU = "You"

_WORD = r"[A-ZÀ-Þ][\w&+#-]*+(?:\.\w+)*+"
_NAME = rf"{_WORD}(?: (?!I\b){_WORD}){{0,3}}+(?!['’]s\b)"
_PEOPLE = (
    "wife|husband|partner|girlfriend|boyfriend|fiancée?|mother|mum|mom|father|dad|sister|brother"
    "|son|daughter|aunt|uncle|cousin|niece|nephew|grand(?:mother|father|ma|pa|son|daughter)|friend"
    "|neighbou?r|flatmate|roommate|landlord|colleague|co-?worker|teammate|boss|manager|mentor"
    "|co-?founder|client|designer|tech lead|CTO|CEO|doctor|dentist|therapist|teacher|coach"
)
_PETS = "dog|puppy|cat|kitten|rabbit|horse|parrot"
_ROLE = rf"(?:[Mm]y|[Oo]ur) (?:(?:best|little|big|older|younger) )?(?P<role>{_PEOPLE}|{_PETS})"
_ROLES = (
    rf"\b{_ROLE}(?:['’]s name is|,| is(?: called| named)?)? (?:(?:Dr|Mrs?|Ms)\.? )?"
    rf"(?P<name>{_NAME})",
    rf"\b(?P<name>{_NAME})(?:,| is) {_ROLE}(?![\w'’-])",
)
_VERBS = {
    "lives in": r"lives? in|living in|based in|(?:moved|relocated) (?:back )?to",
    "works at": r"work(?:s|ing)? (?:as an? (?:[\w-]+ ){1,3})?(?:at|for)|joined"
    r"|(?:started|got) (?:a (?:new )?job )?at",
    "works with": r"work(?:s|ing)? with",
    "works on": r"work(?:s|ing)? on",
    "studies at": r"stud(?:y|ies|ying) (?:\w+ )?at",
    "is from": r"grew up in|born in|comes? from",
    "is married to": r"married(?: to)?",
    "reports to": r"reports? to",
    "manages": r"manages?|leads?",
    "owns": r"owns?|maintains?",
    "uses": r"uses?|using|(?:switched|migrated) to|runs? on|built (?:on|with)",
    "depends on": r"depends? on|rel(?:y|ies) on",
}
# Nothing else may stand before the verb, so "never", "used to" and "might" give no relation.
_FILLER = r"(?:['’](?:m|re|ve)|,? (?:who|am|is|are|was|has|have|now|just|still|also|recently))*"
_VERB = "|".join(f"(?P<verb{number}>{verbs})" for number, verbs in enumerate(_VERBS.values()))
_CLAUSE = (
    rf"(?:\b(?P<subject>[Ww]e|i|{_NAME})|\band){_FILLER} (?:{_VERB}) (?:the )?(?P<name>{_NAME})"
)
_UNSURE = r"(?i)\?|\b(?:if|unless|whether|wish|suppose|imagine|maybe|perhaps|not true)\b"
_NO_NAMES = (
    "everyone everybody nobody someone somebody people today yesterday tomorrow please also now "
    "always never just then don't let's monday tuesday wednesday thursday friday saturday sunday"
)
_NOT_NAMES = {*STOP_WORDS, *_NO_NAMES.split()}


@dataclass(frozen=True)
class Relation:
    """One arrow of the graph."""

    subject: str
    relation: str
    object: str
    since: datetime
    until: datetime | None
    id: str
    """The link or the statement."""
    owner: str
    is_approved: bool
    kind: str | None = None
    """What its object is, if the words tell."""

    def holds_at(self, moment: datetime) -> bool:
        return self.since <= moment and (self.until is None or moment < self.until)


def of_link(link: Link) -> Relation:
    memory, ends = link.memory, (link.subject, link.relation, link.object)
    is_approved = memory.standing == "authoritative"
    return Relation(*ends, link.since, link.until, memory.id, owner_of(memory.scope), is_approved)


def said_in(statement: Memory) -> list[Relation]:
    text, owner = statement.text[:1000], owner_of(statement.scope)
    if statement.state not in RECALLABLE or re.search(_UNSURE, text):
        return []
    speaker = statement.speaker or "user"
    if speaker == "user":
        speaker = segments_of(owner)[-1] if owner else YOU
    found: dict[tuple[str, str, str], str | None] = {}
    for match in (match for pattern in _ROLES for match in re.finditer(pattern, text)):
        if name := _name(match["name"]):
            role = match["role"]
            found[speaker, role, name] = role if role in _PETS.split("|") else "person"
    subject, end = "", 0
    for match in re.finditer(_CLAUSE, text):
        if written := match["subject"]:
            subject = speaker if written.split()[-1].lower() in ("i", "we") else _name(written)
        elif text[end : match.start()].strip(", "):  # "and" carries on only the clause before it
            subject = ""
        end = match.end()
        relation = next(name for n, name in enumerate(_VERBS) if match[f"verb{n}"])
        if subject and (name := _name(match["name"])) not in ("", subject):
            found[subject, relation, name] = (
                "place" if relation in ("lives in", "is from") else None
            )
    is_approved = statement.standing == "authoritative"
    rest = statement.at, statement.valid_until, statement.id, owner, is_approved
    return [Relation(a, verb, b, *rest, kind=kind) for (a, verb, b), kind in found.items()]


def _name(written: str) -> str:
    """Without a word that has its capital only for opening the sentence."""
    words = written.split()
    while words and words[0].lower() in _NOT_NAMES and not (words[0].isupper() and words[0][1:]):
        del words[0]
    return " ".join(words)
