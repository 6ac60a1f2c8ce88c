"""Finds the sentences of a turn, and tells the user's own from those that were pasted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from palace_providers.statements.words import is_foreign, length

LONGEST = 600
READ = 20_000
_MOST = 60
_LONG_TURN = 1000
"""Nobody types this much in many lines, so all but the first line was pasted."""

_NOT_PROSE = (
    r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^<([a-z][\w-]{0,40})>[^<]*+</\2>"
    r"|^(?:[ \t]*(?:[>|$#@{}\[<]|//|[+-]{2}|\+|\d+[:|\t])|(?:-? {4}|-?\t)(?![ \t]*[-*•] ))[^\n]*"
)
_SENTENCE = (
    r"""(?:["“][^"“”\n]{1,400}[^.!?\s]["”]|\b(?:Dr|Mrs?|Ms|St|Prof|vs|e\.g|i\.e|[A-Z])\."""
    r"""|\b(?:Sra?|Dra|Mme|bzw)\.|\d\.(?= (?:Jan|Febr)uar\b| (?:März|Mai|Ju[nl]i|Okt|Dez)\w*\b"""
    r"""| (?:April|August|September|November)\b)|[^\n])+?"""
    r"""(?:[.!?؟।]{1,6}["”')]{0,3}(?=\s)|[。！？]|$)"""
)
_ITEM = r"[ \t]*(?:[-*•]|\d{1,2}[.)]) +"
_HANDS_OVER_A_TEXT = (
    r"(?im)\b(?:translate|proofread|re(?:write|word|phrase|ply|spond)|summari[sz]e|grammar|wrote"
    r"|(?:fix|check|edit|shorten|improve|make|polish) (?:this|these))\b[^.:\n]{0,50}:\s"
    r"|\b(?:it|which|that) (?:says|reads)\b|\b(?:wrote|said|says),? [\"“](?=I\b|[Mm]y\b)"
    r"|^[^\w\n]{0,4}(?:assistant|ai|bot|claude|chatgpt|subject|from|dear \w+)\W{0,2}[:,]"
)
_NAMES_A_TEXT = (
    r"(?i)\b(?:says|(?<!\bi )said|reads|sent|forwarded|e-?mail|message|letter|text|logs?|output"
    r"|error|draft|article|review|feedback|findings?|comments?|story|essay|poem|lyrics|paragraph)"
    r"\b[^.:\n]{0,50}:(?:[ \t]*\n| (?=[^\n]{100}|[^\n]*\n))"
)
"""A few words after it, on the same line, are more likely the user's own summary."""
_LEAD_IN = (
    r"(?i)(?:(?:oh|well|so|also|and|anyway|actually|honestly|yes|yeah|you know|btw|by the way"
    r"|that reminds me|on (?:another|a different|a related) note"
    r"|(?:speaking|talking) of [\w' -]{1,40}(?!.*\b(?:ones?|those)\b))[,:] )+(?=(?:i|my|we)\b)"
)
"""It ties a sentence to its place, and would only blur what the sentence is about."""
_CODE = r"^(?:var|func|def|const|import|return|class|fn) \w|[{};]$|:=|^\w+(?:\.\w+)* = "
_QUOTATION = r"""["“](?:(?:I|[Mm]y)\b|(?:[^"“”\s]+ ){4})[^"“”]*(?:["”]|$)"""
_QUOTATION += r"|[«„](?:[^«»„“\s]+\s){3}[^«»„“]*[»“]|[「“][^」”\x00-\u2e7f]{9,}[」”]"
_AUXILIARY = r"(?:can|could|should|do|does|did|is|are|am|will|would)"
_ASKS = rf"(?i)\W*(?:wh\w+|how|any|{_AUXILIARY})\b"
_FIRST_PERSON = (
    rf"(?i)\b(?P<asks>(?:{_AUXILIARY}|if|that|how|wh\w+) )?(?P<subject>i|im|ive|my|we)\b"
    r"(?! (?:can|could|should|might|need to know)\b(?!['’]t))"
)
# People who type no punctuation run a fact on into their question.
_CLAUSE_END = (
    rf"(?i)[,;—?]\s|\?$|—| (?:so |and |but |anyway )?(?:how|whats?|what's|which|why"
    rf"|{_AUXILIARY} (?:i|you|u|we|it|that|there|she|he))\b"
)
_MOST_CLAUSES = 3
_PAUSE = r"[,;]\s|[，；、،—¿]"


@dataclass(frozen=True)
class Sentence:
    """One sentence of a turn, and its place there."""

    start: int
    end: int
    text: str
    is_pasted: bool

    @property
    def own_words(self) -> str:
        """Without what is quoted from someone, as against a title."""
        return re.sub(_QUOTATION, '"…"', self.text)

    @property
    def is_question(self) -> bool:
        return self.text.endswith(("?", "？", "؟"))

    def clauses(self) -> list[str]:
        """Those in which the user may tell of themselves, behind a lead-in or beside a question."""
        words = self.own_words
        if is_foreign(words):
            return self._between_pauses()
        starts = [
            found.start("subject")
            for found in re.finditer(_FIRST_PERSON, words)
            if not found["asks"]
        ]
        clauses = []
        for start in dict.fromkeys([0, *starts[:_MOST_CLAUSES]]):
            end = re.compile(_CLAUSE_END).search(words, start + 6)
            clause = words[start : end.start() if end else None]
            if clause != words and len(clause.split()) > 1 and not re.match(_ASKS, clause):
                clauses.append(clause)
        return clauses

    def _between_pauses(self) -> list[str]:
        """In any language, a question mostly comes last."""
        words = self.own_words
        pauses = list(re.finditer(_PAUSE, words))
        found = [words[: pause.start()] for pause in pauses[-_MOST_CLAUSES:]]
        found += [] if self.is_question else [words[pause.end() :] for pause in pauses[:1]]
        return [clause.strip() for clause in found if length(clause) > 2]

    def endings(self) -> list[int]:
        """Where it begins in the turn, and where each of its last clauses does."""
        pauses = [self.start + pause.end() for pause in re.finditer(_PAUSE, self.text)]
        return [self.start, *(start for start in pauses[-2:] if start < self.end)]


def sentences(turn: str) -> list[Sentence]:
    # Blanked and not cut out, so that a sentence's place is its place in the turn.
    prose = re.sub(_NOT_PROSE, lambda found: "\n" * len(found[0]), turn[:READ])
    spans = [(start, end) for start, end in _spans(prose) if end - start <= LONGEST]
    if len(spans) > _MOST:
        spans = spans[: _MOST // 2] + spans[-_MOST // 2 :]
    pasted_from, found = _start_of_a_paste(prose), []
    for start, end in spans:
        start += len(lead_in[0]) if (lead_in := re.match(_LEAD_IN, turn[start:end])) else 0
        text = turn[start:end]
        is_quoted = len(re.findall('["“”]', prose[prose.rfind("\n", 0, start) + 1 : start])) % 2
        if sum(map(str.isalpha, text)) > 0.4 * len(text) and not re.search(_CODE, text):
            found.append(Sentence(start, end, text, end > pasted_from or bool(is_quoted)))
    return found


def _start_of_a_paste(prose: str) -> int:
    introductions = (re.search(each, prose) for each in (_HANDS_OVER_A_TEXT, _NAMES_A_TEXT))
    starts = [found.end() for found in introductions if found]
    lines = list(re.finditer(r"[^\n]+", prose))
    if len(lines) > 8 and sum(len(line[0]) for line in lines) > _LONG_TURN:
        starts.append(lines[0].end())
    return min(starts, default=len(prose))


def _spans(prose: str) -> Iterator[tuple[int, int]]:
    """A short list counts as part of the line that introduces it."""
    for block in re.finditer(
        rf"([^\n]{{1,80}}(?:\n{_ITEM}[^\n]{{1,60}}$){{2,9}})|[^\n]+", prose, re.M
    ):
        if block[1] and not re.match(_ITEM, block[1]):
            yield block.span()
            continue
        for found in re.compile(_SENTENCE, re.MULTILINE).finditer(prose, *block.span()):
            lead = re.match(rf"{_ITEM}|\s*", found[0])
            yield (
                found.start() + (lead.end() if lead else 0),
                found.start() + len(found[0].rstrip()),
            )
