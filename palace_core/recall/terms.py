"""Turns text into the terms that keyword indexes and the ranker match on."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Generic, TypeVar

import Stemmer

from palace_core.recall.irregular import PLAIN_FORMS

VERSION = 2
"""Raise it whenever a text would give other terms, so that indexes are built again."""

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don during each for from had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m many me might mine more most much my myself no nor not of on once only or
    other our ours own re s same she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too until us ve very was wasn we were
    weren what when where whether which while who whom whose why will with would wouldn you your
    yours 的 了 吗 呢 吧 啊 是 在 什 么 哪 谁 怎 我 你 他 她 它 们 和 有 这 那 个 什么 怎么
    哪里 哪个 我们 の は が を に で と も か す ま た い""".split()  # noqa: SIM905
)

# Thai to Myanmar, Khmer, kana, Han and Hangul: written without spaces, or with glued-on endings.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"  # noqa: E501
LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # \w lacks Indic vowel signs
_TOKEN = re.compile(rf"([{UNSPACED}]+)|{LETTER}++(?:[-./:@]{LETTER}++)*+(?:\+\+|#(?!\w))?")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WONT = re.compile(r"\b[Ww]on['’]t\b")  # which is no form of "win"
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_PLAIN = str.maketrans(
    {"\\": "/", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i"}
    | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)
_LONGEST_TERM = 160
_PATH_ENDINGS = 4

Result = TypeVar("Result")

_stem = Stemmer.Stemmer("english", 0).stemWord


def terms_of(text: str) -> list[str]:
    """Stems of its words, its identifiers whole and in parts, and CJK characters and pairs."""
    return list(chain.from_iterable(map(_CHUNKS.__getitem__, text.split())))


def coded(text: str) -> bytes:
    """Its terms as `code_of` numbers them, eight bytes each."""
    return b"".join(map(_CODED.__getitem__, text.split()))


def code_of(term: str) -> int:
    """A number that stands for it within this process. That of a stop word is odd."""
    return hash(term) & ~1 | (term in STOP_WORDS)


def query_terms(text: str) -> list[str]:
    """Without repeats, and without stop words unless there is nothing else."""
    telling = chain.from_iterable(map(_TELLING.__getitem__, text.split()))
    return list(dict.fromkeys(telling)) or list(dict.fromkeys(terms_of(text)))


def exact_terms(text: str) -> set[str]:
    """Those that name one thing and no other: identifiers, paths and numbers."""
    tokens = (match[0] for match in _TOKEN.finditer(fold(text)) if not match[1])
    return {term_of(token.casefold()) for token in tokens if _is_identifier(token)}


def has_only_stop_words(text: str) -> bool:
    return not any(map(_TELLING.__getitem__, text.split()))


def is_character_pair(term: str) -> bool:
    return len(term) == 2 and bool(_IS_UNSPACED.match(term))


def _is_identifier(token: str) -> bool:
    return bool(re.search(r"[\d_./:@+#]|[a-z][A-Z]", token))


def fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return text.translate(_PLAIN)


def _words(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(_WONT.sub("not", fold(text))):
        if run := match[1]:
            yield from run
            yield from map("".join, pairwise(run))
        elif (word := match[0]).isalpha() and (word.islower() or word.istitle()):
            yield word.casefold()  # as most are, and much quicker
        else:
            yield from dict.fromkeys(form.casefold() for form in _forms(match[0]) if form)


def _forms(token: str) -> Iterator[str]:
    """From "src/db.getUser": itself, "db.getUser", "getUser", "src", "db", "get" and "User"."""
    yield token
    folders = token.rsplit("/", _PATH_ENDINGS)
    yield from ("/".join(folders[start:]) for start in range(1, len(folders)))
    yield from token.split("/")
    yield from re.split("[/:@]", token)
    for name in re.split("[./:@]", token):
        yield name
        for word in re.split("[-_]", name):
            yield word
            yield from _CAMEL_HUMP.split(word)


def term_of(word: str) -> str:
    word = PLAIN_FORMS.get(word) or word[:_LONGEST_TERM]
    return str(_stem(word)) if word.isascii() and word.isalpha() else word


class _Memo(dict[str, Result], Generic[Result]):
    """Keeps a function's results, up to a total length of the texts that it was given."""

    def __init__(self, function: Callable[[str], Result], characters: int) -> None:
        self._function = function
        self._capacity = self._room = characters

    def __missing__(self, text: str) -> Result:
        result = self._function(text)
        if len(text) > self._room:
            self.clear()
            self._room = self._capacity
        self[text] = result
        self._room -= len(text)
        return result


# Most runs between spaces have been seen before.
_CHUNKS = _Memo(lambda chunk: tuple(map(term_of, _words(chunk))), characters=500_000)
_TELLING = _Memo(
    lambda chunk: tuple(term_of(word) for word in _words(chunk) if word not in STOP_WORDS),
    characters=200_000,
)
_CODED = _Memo(
    lambda chunk: array("q", [code_of(term_of(word)) for word in _words(chunk)]).tobytes(),
    characters=500_000,
)
