"""Comparing texts, and taking sentences out of them."""

import re
import unicodedata
from collections.abc import Collection, Iterator

# Not compiled here: wide ranges take milliseconds, and every command imports this.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"
_SHORTEST_SENTENCE = 8
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])"
# Both, as a line break may end a list item, or only wrap a sentence.
_BREAKS = (re.compile(rf"{_SENTENCE_END}|\n"), re.compile(rf"{_SENTENCE_END}|\n\s*\n"))
_EMPHASIS = str.maketrans("", "", "*`")
DECORATION = " #*->_`"


def normalise(text: str) -> str:
    """Without case, spacing and a final full stop: for finding a text, not for telling it apart."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).rstrip(".!。！ ") or text


def is_same(text: str, other: str) -> bool:
    """Only how a sentence was typed is ignored. `ls -r` is not `ls -R`, nor 10 Mb 10 MB."""
    plain, typed = sorted(map(_as_typed, (text, other)), reverse=True)
    if plain.islower() and typed[:1].isupper():  # one of them was typed with no capitals at all
        typed = re.sub(r"^\w(?![A-Z])|(?<= )\w(?=[a-z]{2})", lambda m: m[0].lower(), typed)
    return plain == typed


def _as_typed(text: str) -> str:
    lines = unicodedata.normalize("NFC", text).strip().splitlines()
    return re.sub(r"(?<=\w)[.。]\Z", "", "\n".join(map(str.rstrip, lines)))


def words(text: str) -> set[str]:
    return set(re.findall(_WORD, text.casefold()))


def likeness(some: set[str], others: set[str]) -> float:
    return 2 * len(some & others) / (len(some) + len(others) or 1)


def sentences(text: str) -> set[str]:
    """Normalised, and without those that are too short to say anything."""
    return {sentence for sentence, _, _ in _located(text)}


def _located(text: str) -> Iterator[tuple[str, int, int]]:
    for breaks in _BREAKS if "\n" in text else _BREAKS[:1]:
        start = 0
        for end, following in (*(each.span() for each in breaks.finditer(text)), (len(text), 0)):
            sentence = normalise(text[start:end].strip(DECORATION))
            if len(sentence.encode()) >= _SHORTEST_SENTENCE and any(map(str.isalnum, sentence)):
                yield sentence, start, end
                if (plain := sentence.translate(_EMPHASIS)) != sentence:
                    yield plain, start, end
            start = following


def without(text: str, unwanted: Collection[str]) -> str:
    """With these of its `sentences` cut out, and the lines that are left with nothing to say."""
    cut = "\0"  # no stored text holds one
    kept, position = [], 0
    for start, end in sorted(span for sentence, *span in _located(text) if sentence in unwanted):
        kept += [text[position:start], cut]
        position = max(position, end)
    lines = "".join([*kept, text[position:]]).split("\n")
    return "\n".join(
        re.sub(f"(?:{cut} *)+", "", line).rstrip() if cut in line else line
        for line in lines
        if cut not in line or sentences(line.replace(cut, " "))
    ).strip()


def unadorned(sentence: str) -> str:
    """Without Markdown's emphasis, or the mark of a heading or a list."""
    return sentence.translate(_EMPHASIS).strip().lstrip(DECORATION)
