"""Finds the sentences worth keeping, by English wording. When in doubt it takes nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

KINDS = (
    "decision",
    "preference",
    "failure",
    "experiment",
    "outcome",
    "tradeoff",
    "milestone",
    "emotion",
)
PERSONAL = ("preference", "emotion", "fact")
"""Only the user can say these of themselves."""
_LONGEST = 400
READ = 20_000

_MARKER = r"(?:\d{1,3}[.)])?\W{0,6}([a-z-]{3,12})\**:\**\s+(\S.*)"
_MARKERS = {kind: kind for kind in (*KINDS, "fact")} | {
    "decided": "decision",
    "dec": "decision",
    "hypothesis": "experiment",
    "hyp": "experiment",
    "exp": "experiment",
    "trade-off": "tradeoff",
}
_NOT_PROSE = r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*"
_BETWEEN_SENTENCES = r"(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<=[.!?])\s+"
_DOUBTFUL = (
    r"\?|^\W*(?:if|when|once|unless|suppose|imagine|say|write|translate|check|make sure|ensure)\b"
    r"|\b(?:if|whether|maybe|perhaps|might|probably|hopefully|in case|for example|pretend"
    r"|says|said|claims|until)\b|[\"“][^\"”]{25,}|:$"
)
_WE = r"\b(?:i|we|the team)(?:'ve| have| has| had)?(?: (?:just|finally|also|all|already|now))* "
_WORDINGS = {
    "decision": (
        rf"{_WE}(?:decided|chose|chosen|opted|settled on|agreed (?:to|on|that)|went with"
        r"|standardi[sz]ed on|ruled out)\b(?! (?:him|her|them|my|it\W*$))"
        r"|^\W*decided\b|\b(?:the|our|final) decision (?:is|was)\b"
        r"|\b(?:let's|we'll|i'll|we will|we're|we are|i'm) (?:go(?:ing)? with|stick(?:ing)? "
        r"(?:with|to)|switch(?:ing)? (?:to|from)|standardi[sz]e on)\b(?! (?:that|it|this)\W*$)"
        r"|\b(?:let's|we'll|we will) use\b.*\b(?:for|instead|because)\b"
    ),
    "tradeoff": (
        r"\b(?:the|one|main) (?:trade-?off|downside|drawback|catch)(?: \w+){0,4} (?:is|was)\b"
        r"|\bat the (?:cost|expense|price) of\b|\bin exchange for\b"
        r"|\b(?:fast|simpl|cheap|safe|easi|small|clean)er\b.{0,60}\bbut\b.{0,60}"
        r"\b(?:slower|harder|more|less|costs?|loses?)\b"
    ),
    "failure": (
        r"(?<!\b0 )(?<!no )(?<!none )(?<!nothing )(?<!never )(?<!not )(?<!n't )"
        r"\b(?:failed|crashed|timed out|segfaulted|deadlocked|ran out of memory|backfired)\b"
        r"(?! (?:tests?|jobs?|requests?|logins?|attempts?|payments?|builds?)\b)"
        r"|\b(?:didn't|did not|doesn't|does not) work\b(?! (?:on \w+days|for me|here))"
        r"|\bbroke (?:the|our|prod\w*|because|after)\b|\broot cause (?:was|is)\b"
        r"|\bhad to (?:roll|revert)\b|\b(?:keeps|still) (?:failing|crashing|fails|broken)\b"
    ),
    "experiment": (
        rf"(?:{_WE}|^\W*)(?:tried (?!to\b)|experimented|benchmarked|prototyped|a/b tested"
        r"|ran an? (?:\S+ )?(?:experiment|benchmark|a/b test|spike|trial))"
        r"|\b(?:we're|i'm|we are|i am) (?:experimenting|trying out|trialling)\b"
        r"|\bas an experiment\b|\b(?:my|our) hypothesis is\b"
    ),
    "milestone": (
        rf"{_WE}(?:shipped|launched|released|published|graduated|got (?:married|promoted|engaged)"
        r"|(?:hit|reached|passed|signed) (?:our|my|\d))\b"
        r"|(?<!not )(?<!n't )\b(?:went live|is (?:now|finally|officially) (?:live|out))\b"
        r"|^\W*(?:shipped|launched|released) "
    ),
    "outcome": (
        r"\b(?:that|this|it|which) (?:fixed|solved|resolved|did the trick|worked)\b"
        r"|\b(?:works|working|passes|pass|passing|green|fixed) now\b|\bnow (?:works|pass(?:es)?)\b"
        r"|\ball (?:\w+ ){0,2}tests (?:pass|passed|are (?:passing|green))\b"
        r"|\b(?:succeeded|completed successfully)\b"
    ),
    "emotion": (
        r"\b(?:i'm|i am|i feel|i felt|i was|i've been|feeling) (?:(?:so|really|very|pretty|a bit"
        r"|quite|super|getting|honestly|feeling|totally) )*(?:frustrated|worried|anxious|stressed"
        r"|thrilled|excited|proud|relieved|nervous|overwhelmed|exhausted|burn(?:ed|t) out|angry"
        r"|upset|sad|disappointed|scared|delighted|annoyed|lonely)\b"
    ),
}
_NOT_YET = r"\b(?:not|never|should|will|would|could|none|before)\b|n't\b|'ll\b"
_NAME = r"([A-Z][a-zà-ÿ]+(?:[A-Z]\w+)?(?: [A-Z][a-zà-ÿ]+)?)(?![\w'’-])"
_PERSON = (
    r"\b(?:[Mm]y|[Oo]ur) (?:new )?(?:colleague|co-?worker|manager|boss|teammate|friend|wife"
    rf"|husband|partner|sister|brother|son|daughter|designer|tech lead|CTO|CEO),? {_NAME}"
)
_NAMED = (
    rf"\b(project|service|app|product|library|company|dog|cat) (?:is )?(?:called|named) {_NAME}"
)


@dataclass(frozen=True)
class Extract:
    """A sentence worth keeping, and its kind."""

    kind: str
    text: str
    """Word for word as in its source."""


def lines(text: str) -> list[str]:
    """Without code, or what is quoted from someone else."""
    return re.sub(_NOT_PROSE, "", text[:READ]).splitlines()


def sentences(text: str) -> list[str]:
    parts = (part.strip() for line in lines(text) for part in re.split(_BETWEEN_SENTENCES, line))
    return [
        re.sub(r"^(?:[-*•]|User:|Assistant:)\s+", "", part)
        for part in parts
        if 0 < len(part) <= _LONGEST
    ]


def statements(text: str) -> Iterator[str]:
    """The sentences that assert something: no questions, conditions or hearsay."""
    for sentence in sentences(text):
        if len(sentence.split()) >= 3 and not re.search(_DOUBTFUL, plain(sentence)):
            yield sentence


def plain(text: str) -> str:
    return text.lower().replace("’", "'")


def extract(text: str) -> Iterator[Extract]:
    for line in lines(text):
        marked = re.fullmatch(_MARKER, line.strip(), re.IGNORECASE)
        if marked and (kind := _MARKERS.get(marked[1].lower())):
            yield Extract(kind, marked[2])
            continue
        for sentence in statements(line):
            if kind := _kind_of(plain(sentence)):
                yield Extract(kind, sentence)


def _kind_of(sentence: str) -> str | None:
    kind = next((kind for kind, cue in _WORDINGS.items() if re.search(cue, sentence)), None)
    return None if kind == "outcome" and re.search(_NOT_YET, sentence) else kind


def ending(text: str) -> str | None:
    """Its last word on how things went, if it has one: "success", "failure" or "abandoned"."""
    for sentence in map(plain, reversed(sentences(text))):
        if re.search(_DOUBTFUL, sentence):
            continue
        if re.search(r"\b(?:never ?mind|forget it|give up|giving up|abandoned)\b", sentence):
            return "abandoned"
        if re.search(rf"{_WORDINGS['failure']}|^\W*(?:outcome: )?failure\b", sentence):
            return "failure"
        went_well = rf"{_WORDINGS['outcome']}|\b(?:it|that) works\b|^\W*(?:outcome: )?success\b"
        if re.search(went_well, sentence) and not re.search(_NOT_YET, sentence):
            return "success"
    return None


def entities(text: str) -> Iterator[tuple[str, str]]:
    """The name and kind of what is introduced in so many words. A capital letter is not enough."""
    for sentence in statements(text):
        yield from ((name, "person") for name in re.findall(_PERSON, sentence))
        yield from ((name, kind) for kind, name in re.findall(_NAMED, sentence))
