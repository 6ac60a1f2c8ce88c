"""People whom a query names. In a conversation they say "I", and others use the name to greet."""

import re
from collections.abc import Collection

from palace_core.recall.small_talk import is_small_talk
from palace_core.recall.terms import plain_terms

_ROLES = frozenset({"user", "assistant", "system", "tool"})
"""These are more often a question's subject than its speaker."""
_CLAUSE_END = re.compile(r"[,.!?;:]|\s[-–—]")


def named_in(text: str, speakers: Collection[str]) -> list[str]:
    """By their whole names, or else by their first."""
    asked = set(plain_terms(text))
    people = {name: plain_terms(name) or [""] for name in sorted(speakers) if name not in _ROLES}
    in_full = [name for name, terms in people.items() if asked.issuperset(terms)]
    return in_full or [name for name, terms in people.items() if terms[0] in asked]


def in_first_person(text: str, names: Collection[str]) -> str:
    """From "Where is Ada's bike?", "Where is my bike?", which is nearer to what Ada said."""
    forms = {re.escape(form) for name in names for form in (name, *name.split()[:1])}
    if not forms:
        return text
    either = "|".join(sorted(forms, key=len, reverse=True))
    # Only in English text: a name in another script stays as it is.
    name = re.compile(rf"\b(?=[a-z])(?:{either})\b(['’]s\b)?", re.IGNORECASE)
    return name.sub(lambda found: "my" if found[1] else "I", text)


def only_addresses(text: str, term: str) -> bool:
    """Whether it has the name only as "Thanks, Ada!" and "Hey Ada" do, and tells nothing of her."""
    for clause in _CLAUSE_END.split(text):
        if term in plain_terms(clause):
            before, _, last = clause.strip().rpartition(" ")
            tells = not is_small_talk(before) or {"i", "we"}.intersection(plain_terms(before))
            if tells or plain_terms(last) != [term]:
                return False
    return True
