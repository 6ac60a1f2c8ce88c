"""Judges one sentence at a time: whether it is worth keeping, and as what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from palace_core import Palace
from palace_core.plugin import is_small_talk
from palace_providers.statements.classifiers import classify, is_multilingual, shipped
from palace_providers.statements.linear import Odds
from palace_providers.statements.sentences import Sentence
from palace_providers.statements.topics import NOT_STATEMENTS, OF_A_PERSON, TOPICS
from palace_providers.statements.words import is_foreign, may_be_foreign

_WORTH_A_VECTOR = 0.02
_CLAUSE_WORTH_A_VECTOR = 0.15
"""Most sentences are plainly questions or chatter by their words alone, which is far quicker."""
_WORTH_KEEPING = 0.45
_CLAUSE_WORTH_KEEPING = 0.85
_MAY_BE_NEWS = 0.05
_CLEAR_ENOUGH = 0.8
"""For its worth and its best topic together: a little of every topic adds up to nothing."""
_UNSERIOUS = 0.7
_RARER = {"joke": 0.5, "pasted": 0.4}
"""The examples have more of these than conversations do."""

_VITAL = (
    r"(?i)\b(?:allerg|intoleran|anaphyla|epi-?pen|co?eliac|diabet|epilep|asthma|wheelchair"
    r"|pregnant|phobia|colou?r.?blind)"
)
"""To miss one of these costs more than to keep a remark, so it is not left to the classifier."""
_OF_SOMEONE = r"(?i)\b(?:i|im|ive|me|my|we|our|user)\b"
_SETTLES = {
    "rule": r"(?i)^\W*(?:no,|(?:please |pls )?(?:remember|always|never)\b)"
    r"|(?:[,.:;]|\b(?:we|i|you|please|and|should)) (?:always|never)\b"
    r"|^(?:please |pls )?(?:don'?t|do not) (?!.*\b(?:this|that|it|those|them|yet|now|worry)\b)"
    r"|\buse [^,.]+,? (?:not|instead of) "
    r"|\b(?:i prefer|from now on|going forward|every time|whenever|we (?:only |don'?t )?use"
    r"|in this (?:repo|project|codebase)|(?:all|any|every) (?:my )?(?:project|repo)"
    r"|unless i|without asking)",
    "decision": r"(?i)\b(?:decid|decision|chose|go(?:ing)? with|settled|agreed|on purpose"
    r"|stick(?:ing)? (?:to|with)|switch(?:ed|ing)? (?:to|from)|we(?:'ll| will|'re)? us(?:e|ing))",
}


@dataclass(frozen=True)
class Candidate:
    """A statement that has yet to be stored."""

    text: str
    """Word for word as in its source."""
    topic: str
    about: str
    news: str
    """It is "plain", tells of a "change" or an "end", or is a "fix" of what was just said."""
    confidence: float
    """That it is on that topic."""
    worth: float
    """That it is a statement at all."""
    by_model: bool = False

    @property
    def is_doubtful(self) -> bool:
        """Such as "Lisbon's off", which is kept only if there is a trip to Lisbon for it to end."""
        return self.worth < _WORTH_KEEPING or self.worth + self.confidence < _CLEAR_ENOUGH

    def is_settled(self, *, at_work: bool) -> bool:
        """At work many a passing instruction looks like a rule, so there it must say that it is."""
        if self.topic not in _SETTLES or self.confidence < 0.45:
            return False
        is_worded_so = "?" not in self.text and bool(re.search(_SETTLES[self.topic], self.text))
        at_work = at_work and not is_foreign(self.text)
        return self.by_model or is_worded_so or (self.confidence >= 0.8 and not at_work)


@dataclass(frozen=True)
class Judged:
    """A sentence, with the classifier's odds for the whole of it."""

    sentence: Sentence
    odds: Odds
    candidate: Candidate | None

    @property
    def is_unserious(self) -> bool:
        return _is_unserious(self.odds)


def judge(palace: Palace, sentences: Sequence[Sentence]) -> dict[Sentence, Judged]:
    odds = _classified(palace, [each.own_words for each in sentences], _WORTH_A_VECTOR)
    clauses = [
        clause
        for each in sentences
        if each.is_question or worth(odds[each.own_words]) < _CLAUSE_WORTH_KEEPING
        for clause in each.clauses()
    ]
    odds |= _classified(palace, clauses, _CLAUSE_WORTH_A_VECTOR)
    return {each: Judged(each, odds[each.own_words], _candidate(each, odds)) for each in sentences}


def may_be_personal(sentences: Sequence[Sentence]) -> bool:
    """By their words alone, so that no model is loaded for a note on something else."""
    texts = [each.own_words for each in sentences]
    return any(
        is_foreign(text)
        or re.search(_VITAL, text)
        or sum(odds[f"topic:{topic}"] for topic in OF_A_PERSON) >= 0.4
        for text, odds in zip(texts, shipped("sentences", "words")(texts), strict=True)
    )


def worth(odds: Odds) -> float:
    """How likely it is to be worth keeping."""
    kept = sum(odds[f"topic:{topic}"] for topic in TOPICS)
    return kept / (kept + sum(odds[f"topic:{n}"] * _RARER.get(n, 1) for n in NOT_STATEMENTS))


def _classified(palace: Palace, texts: list[str], least: float) -> dict[str, Odds]:
    texts = list(dict.fromkeys(texts))
    odds = dict(zip(texts, shipped("sentences", "words")(texts), strict=True))
    reads_all = is_multilingual(palace)
    likely = [t for t in texts if worth(odds[t]) >= least or (reads_all and may_be_foreign(t))]
    return odds | dict(zip(likely, classify(palace, "sentences", likely).odds, strict=True))


def _candidate(sentence: Sentence, known: Mapping[str, Odds]) -> Candidate | None:
    """By the whole or by its most telling clause. A question counts only for its clauses."""
    whole = sentence.own_words
    if _is_unserious(known[whole]) or is_small_talk(whole):
        return None
    if is_foreign(whole) and known[whole]["topic:pasted"] >= _UNSERIOUS:
        return None
    parts = [*([] if sentence.is_question else [whole]), *sentence.clauses()]
    found = {text: _labelled(sentence, known[text]) for text in parts if text in known}
    for text, each in found.items():
        if _is_vital(text, each):
            return replace(each, topic="health", confidence=0.95, worth=0.95)
    kept = [
        each
        for text, each in found.items()
        if not each.is_doubtful and (text == whole or each.worth >= _CLAUSE_WORTH_KEEPING)
    ]
    if kept:
        return max(kept, key=lambda c: (c.topic == "health" and c.confidence >= 0.6, c.worth))
    own = found.get(whole)
    return own if own and own.news in ("change", "end") and own.worth >= _MAY_BE_NEWS else None


def _labelled(sentence: Sentence, odds: Odds) -> Candidate:
    def likeliest(group: str, among: Sequence[str]) -> str:
        return max(among, key=lambda label: odds[f"{group}:{label}"])

    topic = likeliest("topic", TOPICS)
    about = likeliest("about", ("user", "other", "project"))
    news = likeliest("news", ("plain", "change", "end", "fix"))
    confidence = round(odds[f"topic:{topic}"], 2)
    return Candidate(sentence.text, topic, about, news, confidence, round(worth(odds), 2))


def _is_vital(text: str, candidate: Candidate) -> bool:
    least = 0.2 if re.search(_OF_SOMEONE, text) else _WORTH_KEEPING
    return (
        bool(re.search(_VITAL, text)) and candidate.about != "project" and candidate.worth >= least
    )


def _is_unserious(odds: Odds) -> bool:
    return odds["topic:joke"] + odds["topic:hypothetical"] >= _UNSERIOUS
