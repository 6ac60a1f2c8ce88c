"""The part of a long text that answers the question."""

import re
from bisect import bisect_right
from collections.abc import Mapping

from palace_core.recall.terms import terms_of

LENGTH = 480

_SENTENCE = re.compile(r"\S.{0,200}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,200}(?=\s)|\S.{0,200}", re.M)
_TABLE = re.compile(r"^(\|.*\n)\|[-|: ]++\n((?:\|.*\n?)++)", re.M)


def excerpt(text: str, weights: Mapping[str, float], phrase: str) -> str:
    """Whole sentences where possible, with "…" for what is left out. `weights` are by term."""
    if len(text) <= LENGTH:
        return text
    sentences = [
        (*match.span(), weights.keys() & terms_of(match[0])) for match in _SENTENCE.finditer(text)
    ]
    verbatim = text.find(phrase)

    ends = [end for _, end, _ in sentences]

    def reach(first: int) -> int:
        return bisect_right(ends, sentences[first][0] + LENGTH) - 1

    def worth(first: int) -> tuple[bool, float]:
        start, end, _ = sentences[first]
        held = set().union(*(terms for _, _, terms in sentences[first : reach(first) + 1]))
        return start <= verbatim < end, _weight(held, weights)

    starts = [
        n for n, (start, end, terms) in enumerate(sentences) if terms or start <= verbatim < end
    ]
    first = max(starts, key=worth, default=0)
    start, end = sentences[first][0], sentences[reach(first)][1]
    for table in _TABLE.finditer(text):
        shown = [each for each in sentences[first : reach(first) + 1] if each[0] != table.start()]
        best = max(shown, key=lambda each: _weight(each[2], weights), default=sentences[first])[0]
        if table.start() <= best < table.end() and max(map(len, table[0].split("\n"))) < LENGTH:
            return _rows(table[1], table[2].splitlines(), weights)
    return (
        ("…" if text[:start].strip() else "")
        + text[start:end]
        + ("…" if text[end:].strip() else "")
    )


def _weight(terms: set[str], weights: Mapping[str, float]) -> float:
    return sum(weights[term] for term in sorted(terms))


def _rows(header: str, rows: list[str], weights: Mapping[str, float]) -> str:
    """The column names, and the rows from the best one on."""
    worth = [_weight(weights.keys() & terms_of(row), weights) for row in rows]
    first = worth.index(max(worth))
    shown = header + "…\n" * (first > 0) + rows[first]
    for row in rows[first + 1 :]:
        if len(shown) + len(row) >= LENGTH:
            return f"{shown}\n…"
        shown += f"\n{row}"
    return shown
