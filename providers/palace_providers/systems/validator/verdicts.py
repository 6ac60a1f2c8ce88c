"""How a later statement bears on an earlier one. Likeness alone is never more than a doubt."""

import re
from enum import IntEnum
from itertools import takewhile

from palace_providers.systems.validator.claims import (
    ADDITIVE,
    CHANGE,
    CHANGED,
    COPULAS,
    PAST,
    PREPOSITIONS,
    PRESENT,
    PRONOUNS,
    Claim,
    is_number,
    stem,
    topics_of,
)

_REASON = r"(?i),? (?:because|since|so that|as it)\b.*"
_CHOOSING = r"(?i)\b(?:will|was|had|final|standardi[sz]ed?|the team|ok|okay|after all)\b|['’]ll\b"
_GIVEN_UP = (
    r"\b(?:instead of|rather than|in place of) (?:using |the |an? )*(\S+)",
    r"\b(?:switch|mov|migrat)\w* (?:.+ )?from (?:the )?(\S+)",
    r"\b(?:replac|swap)\w* (?:the )?(\S+) (?:with|by|for)\b",
)
_CHANGING = topics_of(["switch", "move", "migrate", "replace", "swap", "rather", "place"])
_REFUSING = r"\b(?:ruled|against|without|off|(?:avoid|drop|remov|reject|stop)\w*)\b"


class Verdict(IntEnum):
    """What a later claim does to an earlier one, from the mildest to the gravest."""

    UNRELATED = 0
    REPEATS = 1
    DOUBTS = 2
    REPLACES = 3
    NEGATES = 4


_ONE_SUBJECT_COSINE = 0.55
_MANY_VALUED = topics_of(
    """like love enjoy hate speak know allergic support accept play own visit visited met bought
    read include contain offer sell collect learn teach available interested need want send store
    export import depend require paid added fixed""".split()  # noqa: SIM905
)
_ROLE = r"(?:leads|owns|manages|maintains|heads|chairs|runs|handles|is) "
_HOME = r"(.+?) (?:have |just )*(?:lives? in|moved to|relocated to) "
_DAYS = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_MONTHS = r"january|february|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber"
_NAMING_THE_OLD = (
    r"\bfrom (?P<old>.+?) to (?P<new>\S+)",
    r"\b(?:replaced|swapped) (?P<old>.+?) (?:with|by|for) (?P<new>\S+)",
    r"(?P<new>\S+) instead of (?P<old>\S+)",
)


def judge(old: Claim, new: Claim, cosine: float | None = None) -> Verdict:
    if "?" in (old.text[-1:], new.text[-1:]):
        return Verdict.UNRELATED
    if old.is_plain and new.is_plain:
        if _negates(old, new):
            return Verdict.NEGATES
        is_affirmed = not old.denials and not new.denials
        if is_affirmed and (_names_the_old_value(old, new) or _gives_a_new_value(old, new)):
            return Verdict.REPLACES
    if old.is_decision and new.is_decision and _reverses(old, new):
        return Verdict.REPLACES
    if _repeats(old, new):
        return Verdict.REPEATS
    return Verdict.DOUBTS if _doubts(old, new, cosine) else Verdict.UNRELATED


def _stems(words: list[str]) -> list[str]:
    """A tense is kept: "I lived there" and "I do not live there" both hold."""
    return [word if word.endswith("ed") else stem(word) for word in words]


def _negates(old: Claim, new: Claim) -> bool:
    is_indefinite = old.words[:1] in (["a"], ["an"]) or new.words[:1] in (["a"], ["an"])
    return (
        old.denials + new.denials == 1
        and bool(old.topics)
        and not is_indefinite
        and _stems(old.frame) == _stems(new.frame)
        and not re.match(r"no\s*[,:]", new.text, re.IGNORECASE)  # an answer, and no denial
        and not re.match(r"no\s*[,:]", old.text, re.IGNORECASE)
    )


def _names_the_old_value(old: Claim, new: Claim) -> bool:
    """As in "We moved billing from Postgres to SQLite", if the old one says no more than that."""
    if not (new.has(CHANGED) or (new.has(PRESENT) and "instead" in new.words)):
        return False
    for pattern in _NAMING_THE_OLD:
        if found := re.search(pattern, " ".join(new.words)):
            before, after = topics_of(found["old"].split()), topics_of([found["new"]])
            if before and after and not after & old.topics and not old.has(CHANGED):
                same_owner = _owners(old) == _owners(new) or _owners(old) | _owners(new) == {"w"}
                return before <= old.topics == new.topics - after and same_owner
    return False


def _owners(claim: Claim) -> set[str]:
    one_letter = {"my": "i", "we": "w", "our": "w"}
    return {one_letter.get(word, word) for word in claim.words if word in PRONOUNS}


def _gives_a_new_value(old: Claim, new: Claim) -> bool:
    """The same subject, a word of change, and one value of the same sort in place of another."""
    before, after = " ".join(old.frame), " ".join(new.frame)
    was = re.fullmatch(r"(.+?) (?:is|are|lives?)( based)?( in| at| on)? (.+)", before)
    if was is None:
        return False
    subject, place, value = re.escape(was[1]), was[3], was[4].split()
    verbs = "|".join(CHANGED - {"cut", "swapped", "replaced"})
    moved = re.fullmatch(rf"{subject} (?:have )?({verbs}) to (.+)", after)
    opening = before[: was.start(4)]
    if moved and bool(place) == (moved[1] in ("moved", "relocated", "rescheduled", "postponed")):
        other, is_single = moved[2].split(), True
    elif new.has(PRESENT) and after.startswith(opening):
        other = after.removeprefix(opening).split()
        # "The app is now on Android" adds to "The app is on iOS".
        is_single = bool(re.search(r" (?:lives?|based) in $", opening)) or (
            not place and old.words[0] in ("the", "my", "our")
        )
    else:
        return False
    differing = [pair for pair in zip(value, other, strict=False) if pair[0] != pair[1]]
    if len(value) != len(other) or len(differing) != 1:
        return False
    sort, other_sort = _sort(differing[0][0], old), _sort(differing[0][1], new)
    if sort is None or sort != other_sort:
        return False
    return differing[0][0] == value[0] and (is_single or sort != "name")


def _sort(word: str, claim: Claim) -> str | None:
    if is_number(word):
        return "time" if re.search(r":|[ap]m$", word) else "number"
    if re.fullmatch(_DAYS, word):
        return "day"
    if re.fullmatch(_MONTHS, word):
        return "month"
    return "name" if word in claim.names else None


def _repeats(old: Claim, new: Claim) -> bool:
    return (
        bool(old.topics)
        and old.topics == new.topics
        and old.denials == new.denials
        and old.has(CHANGE - PRESENT) == new.has(CHANGE - PRESENT)
        and old.has(PAST) == new.has(PAST)
        and _owners(old) == _owners(new)
    )


def _doubts(old: Claim, new: Claim, cosine: float | None) -> bool:
    if new.has(ADDITIVE):
        return False
    shared = len(old.topics & new.topics)
    fewest = min(len(old.topics), len(new.topics))
    if bool(old.denials) != bool(new.denials):
        if _denies(*((new, old) if new.denials else (old, new))):
            return True
        if new.denials and not new.has(CHANGE - PRESENT):
            return False
    if _adds_to(old, new):
        return False
    opens_alike = bool(topics_of(old.frame[: _in_common(old.frame, new.frame)]))
    is_near = shared >= 2 or (shared and fewest <= 3) or (cosine or 0) >= _ONE_SUBJECT_COSINE
    if new.has(CHANGE) and (opens_alike or is_near) and not _differ_in_subject(old, new):
        return True
    homes = (re.match(_HOME, " ".join(claim.frame)) for claim in (old, new))
    if len(residents := [home[1] for home in homes if home]) == 2:
        return residents[0] == residents[1]
    return _differ_in_value(old, new) or _differ_in_holder(old, new)


def _denies(denial: Claim, statement: Claim) -> bool:
    """Whether all that one denies is something that the other says."""
    clauses = re.split(r"[,;]|\bbut\b", denial.text)
    denied = next((c for c in map(Claim, clauses) if c.denials and c.topics), denial).topics
    if denied <= statement.topics:
        return len(denial.topics & statement.topics) >= min(2, len(denial.topics)) > 0
    is_covered = bool(statement.topics) and statement.topics <= denial.topics
    return is_covered and statement.has(PRESENT) != denial.has(PRESENT)


def _adds_to(old: Claim, new: Claim) -> bool:
    """One can speak many languages, and a meeting has both a room and a day."""
    same = _in_common(old.frame, new.frame)
    opening, rest, other_rest = old.frame[:same], old.frame[same:], new.frame[same:]
    if not (opening and rest and other_rest):
        return False
    sorts = {_sort(old.frame[-1], old), _sort(new.frame[-1], new)}
    if new.has(CHANGE - PRESENT):
        return "name" in sorts and bool(sorts & {"day", "time", "month"})
    if is_number(rest[0]) and is_number(other_rest[0]):
        units = topics_of(rest[1:]), topics_of(other_rest[1:])
        return all(units) and not units[0] & units[1] and not new.has(PRESENT)
    return opening[-1] == "have" or bool(topics_of(opening[-2:]) & _MANY_VALUED)


def _in_common(one: list[str], other: list[str]) -> int:
    pairs = zip(_stems(one), _stems(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _differ_in_subject(old: Claim, new: Claim) -> bool:
    """As "the staging server" and "the production server" do."""
    same = _in_common(old.frame, new.frame)
    one, other = old.frame[same : same + 2], new.frame[same : same + 2]
    is_early = same == 0 or (same == 1 and old.frame[0] in ("my", "our"))
    return (
        is_early
        and len(one) == 2
        and one[1:] == other[1:]
        and one[0] not in new.frame
        and not re.match(_ROLE, f"{one[1]} ")
    )


def _differ_in_value(old: Claim, new: Claim) -> bool:
    """They open alike, through to the verb, and then part."""
    same = _in_common(old.frame, new.frame)
    opening, rest, other_rest = old.frame[:same], old.frame[same:], new.frame[same:]
    if same < 2 or not rest or not other_rest:
        return False
    if not COPULAS.isdisjoint(rest) and COPULAS.isdisjoint(opening):
        return False
    # "Tabs in Go" and "spaces in Python" differ twice, in the value and in what it is for.
    purposes = [_purpose(each) for each in (rest, other_rest)]
    if all(purposes) and not purposes[0] & purposes[1]:
        return False
    return bool(topics_of(opening) or purposes[0] & purposes[1])


def _purpose(words: list[str]) -> set[str]:
    after = next((n for n, word in enumerate(words) if n and word in PREPOSITIONS), len(words))
    return topics_of(words[after:])


def _differ_in_holder(old: Claim, new: Claim) -> bool:
    """As in "Priya leads the mobile team" and "Tomas leads the mobile team"."""
    role = r"\S+(?: \S+)? ((?:leads|owns|manages|maintains|heads|chairs|is (?:the|our)) .+)"
    one, other = (re.fullmatch(role, " ".join(claim.words)) for claim in (old, new))
    return bool(one and other and one[1] == other[1])


def _reverses(old: Claim, new: Claim) -> bool:
    """A decision names what the other chose as given up, for the same purpose or for none."""
    old, new = _choice(old), _choice(new)
    if not (old.is_plain and new.is_plain) or old.denials or new.denials:
        return False
    given_up, chosen = _given_up(new), old.topics - _given_up(old) - _CHANGING
    if not given_up or not given_up <= chosen or re.search(_REFUSING, " ".join(old.words)):
        return False
    purpose, rest = chosen - given_up, new.topics - given_up - _CHANGING
    if not purpose:
        return bool(rest)
    return len(rest - purpose) == 1 and (purpose <= rest or len(rest) == 1)


def _choice(decision: Claim) -> Claim:
    """Without its reason, and the words that only say that it was decided."""
    return Claim(re.sub(_CHOOSING, "", re.sub(_REASON, "", decision.text)))


def _given_up(choice: Claim) -> set[str]:
    found = (re.search(pattern, " ".join(choice.words)) for pattern in _GIVEN_UP)
    return topics_of(each[1] for each in found if each)
